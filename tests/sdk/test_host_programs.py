"""The host route of the C libraries. These cases the vendor's adapter does not reach."""

import ctypes
import re
import subprocess
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_leaves, tree_map_only

import hostnpu
from hostnpu import _C, support_table
from hostnpu._sdk import PREFIX
from tools.rows.programs import Compiled
from tools.rows.read import read_rows, row_files
from tools.rows.vocabulary import Vocabulary

CSRC = Path(__file__).parents[2] / "csrc"


def rand(*shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(sum(shape))) + 0.1


def launch(name, *arguments, like, **named):
    """The outputs come after the arguments, and have the shapes and dtypes of `like`."""
    outputs = tree_map_only(torch.Tensor, lambda x: torch.empty_like(x, device="npu"), like)
    arguments = tree_map_only(torch.Tensor, torch.Tensor.npu, arguments)
    with hostnpu.trace() as trace:
        _C.launch(name, *arguments, *(outputs if type(like) is tuple else [outputs]), **named)
    assert [(each.name, each.route) for each in trace.launches] == [(name, "host")]
    return tree_map_only(torch.Tensor, torch.Tensor.cpu, outputs)


X, IMAGE, HALF = rand(3, 4), rand(2, 3, 5, 4), torch.tensor(0.5)
A, B, C = ([rand(2, 3 + shift)[:, :3], rand(4 + shift)[:4]] for shift in range(3))
MASK = X > 0.7
WEIGHT = rand(3, 1, 2, 2)


def each(function, *lists):
    return list(map(function, *lists))


# The arguments, and the result.
CASES = {
    "aclnnForeachAddList": ((A, B, HALF), each(lambda a, b: a + b / 2, A, B)),
    "aclnnForeachSubList": ((A, B, HALF), each(lambda a, b: a - b / 2, A, B)),
    "aclnnForeachAddScalar": ((A, HALF), [a + 0.5 for a in A]),
    "aclnnForeachSubScalar": ((A, HALF), [a - 0.5 for a in A]),
    "aclnnForeachMulScalar": ((A, HALF), [a / 2 for a in A]),
    "aclnnForeachDivScalar": ((A, HALF), [a * 2 for a in A]),
    "aclnnForeachPowScalar": ((A, HALF), [a.sqrt() for a in A]),
    "aclnnForeachMaximumScalar": ((A, HALF), [a.clamp(min=0.5) for a in A]),
    "aclnnForeachMinimumScalar": ((A, HALF), [a.clamp(max=0.5) for a in A]),
    "aclnnForeachAddcdivScalar": ((A, B, C, HALF), each(lambda a, b, c: a + b / c / 2, A, B, C)),
    "aclnnForeachAddcmulScalar": ((A, B, C, HALF), each(lambda a, b, c: a + b * c / 2, A, B, C)),
    "aclnnForeachRoundOffNumber": ((A, torch.tensor(2)), [a.floor() for a in A]),
    "aclnnForeachPowScalarAndTensor": ((2, A), [2**a for a in A]),
    "aclnnAminmaxAll": ((X,), (X.min(), X.max())),
    "aclnnAminmaxDim": ((X, 1, False), (X.amin(1), X.amax(1))),
    "aclnnFastLayerNorm": (
        (X, [4], None, None, 1e-5),
        torch.native_layer_norm(X, [4], None, None, 1e-5),
    ),
    "aclRfft1D": ((X, 4, -1, 3), torch.view_as_real(torch.fft.rfft(X, norm="ortho"))),
    "aclnnRange": ((1, 2, 0.25), torch.tensor([1, 1.25, 1.5, 1.75, 2])),
    "aclnnTopk": ((X, 2, 1, True, True), tuple(X.topk(2))),
    "aclnnBucketize": ((X, HALF[None], False, False), (X > 0.5).long()),
    "aclnnUpsampleNearest1d": ((X[None], [8]), X[None].repeat_interleave(2, -1)),
    "aclnnMaskedScale": ((X, MASK, 2.0), 2 * X * MASK),
    "aclnnFakeQuantPerChannelAffineCachemask": (
        (X, torch.full([3], 0.25), torch.zeros(3).int(), 0, 0, 3),
        ((X * 4).round().clamp(max=3) / 4, X < 0.875),
    ),
    "aclnnFakeQuantPerTensorAffineCachemask": (
        (X, torch.tensor(0.25), torch.tensor(0).int(), 1.0, 0, 3),
        ((X * 4).round().clamp(max=3) / 4, X < 0.875),
    ),
    "aclnnAddV3": ((2, X, 3), 2 + 3 * X),
}


@pytest.mark.parametrize("name", CASES)
def test_values(name):
    arguments, expected = CASES[name]
    torch.testing.assert_close(launch(name, *arguments, like=expected), expected)


def test_an_output_in_the_middle():
    expected = F.conv2d(IMAGE, WEIGHT, groups=3)
    arguments = IMAGE, WEIGHT, [2, 2], None, [1, 1], [0, 0], [1, 1]
    actual = launch("aclnnConvDepthwise2d", *arguments, like=expected, cubeMathType=0)
    torch.testing.assert_close(actual, expected)


@pytest.mark.parametrize(
    ("name", "plain", "tensors"),
    [
        ("aclnnInplaceRandom", (0, 99, 5, 12), "aclnnInplaceRandomTensor"),
        ("aclnnInplaceRandomWithoutFromTo", (5, 12), "aclnnInplaceRandomWithoutFromToTensor"),
    ],
)
def test_a_seed_in_a_tensor_gives_the_same_numbers(name, plain, tensors):
    first, second, third = torch.empty(3, 50, dtype=torch.int32, device="npu")
    seed, offset = torch.tensor([[5], [8]], device="npu")
    _C.launch(name, first, *plain)
    _C.launch(tensors, second, *plain[:-2], seed, offset, 4)
    _C.launch(tensors, third, *plain[:-2], seed, offset, 8)
    assert first.tolist() == second.tolist() != third.tolist()


def test_fused_adam():
    weight = X.clone()
    weight.grad = X.sin()
    torch.optim.Adam([weight], lr=0.1, weight_decay=0.5).step()
    lists = [[each.npu()] for each in (X, weight.grad, 0 * X, 0 * X)]
    options = None, None, 0.1, 0.9, 0.999, 0.5, 1e-8, False, False
    _C.launch("aclnnFusedAdam", *lists, None, [torch.ones(()).npu()], *options)
    torch.testing.assert_close(lists[0][0].cpu(), weight)


def test_a_dtype_that_the_kernel_lacks():
    torch.testing.assert_close(launch("aclnnSin", X.double(), like=X.double()), X.double().sin())


def test_half_types_are_rounded_once():
    x = (X * 100).bfloat16()
    assert torch.equal(launch("aclnnAddV3", 0.3, x, 3, like=x), (0.3 + 3 * x.float()).bfloat16())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, [5], X), "aclnnFlip.*161002.*out of range"),
        ((X, [0], X.T), r"aclnnFlip.*161002.*out has shape \[4, 3\], but must have shape \[3, 4\]"),
    ],
)
def test_a_bad_call_is_refused_in_the_first_phase(arguments, message):
    arguments = tree_map_only(torch.Tensor, torch.Tensor.npu, arguments)
    with hostnpu.trace() as trace, pytest.raises(RuntimeError, match=f"(?s){message}"):
        _C.launch("aclnnFlip", *arguments)
    assert trace.launches == []
    assert all(x.sum().item() > 0 for x in tree_leaves(arguments) if torch.is_tensor(x))


def test_it_is_checked_for_races():
    out, x = X.npu(), X.npu() + 1
    hostnpu.clear_findings()
    with hostnpu.expect_findings("race"):
        with torch.npu.stream(torch.npu.Stream()):
            _C.launch("aclnnFlip", x, [0], out)
        torch.npu.synchronize()
    (finding,) = hostnpu.findings()
    assert "aclnnFlip" in finding.message


def test_every_function_of_a_program_exists():
    rows = read_rows(row_files(CSRC), Vocabulary.of(CSRC))
    used = {name for row in rows if row.host for name in Compiled(row, row.host).functions}
    builtins = re.findall(
        r'^    \{"(\w+)",', (CSRC / "torch/programs/builtins.cpp").read_text(), re.M
    )
    assert [name for name in used - {*builtins} if not hasattr(torch.ops.aten, name)] == []


def test_only_what_the_adapter_can_do_without_is_absent():
    library = ctypes.CDLL(str(PREFIX / "lib64/libopapi.so"))
    for operator in support_table.operators():
        if not operator.name.startswith("acldvpp"):
            assert hasattr(library, operator.name) == operator.exported
            assert operator.exported or operator.route == "none"


WITHOUT_PYTORCH = r"""
#include <stdio.h>
#include "aclnnop/aclnn_flip.h"
#include "aclnnop/aclnn_unimplemented.h"
#include "hccl/hccl.h"

static void show(int status) { printf("%d %s\n", status, aclGetRecentErrMsg()); }

int main(void) {
  const int64_t four = 4, zero = 0;
  void* memory;
  uint64_t size;
  aclOpExecutor* executor;
  HcclRootInfo root;
  if (aclrtSetDevice(0) || aclrtMalloc(&memory, 16, ACL_MEM_MALLOC_HUGE_FIRST)) return 1;
  aclTensor* x = aclCreateTensor(&four, 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, &four, 1, memory);
  show(aclnnFlipGetWorkspaceSize(x, aclCreateIntArray(&zero, 1), x, &size, &executor));
  show(aclnnNpuFormatCastGetWorkspaceSize(x, x, &size, &executor));
  show(HcclGetRootInfo(&root));
  return 0;
}
"""


def test_a_program_without_pytorch_is_told_what_it_lacks(tmp_path):
    (tmp_path / "main.c").write_text(WITHOUT_PYTORCH)
    flags = f"-I{PREFIX}/include", f"-L{PREFIX}/lib64", f"-Wl,-rpath,{PREFIX}/lib64"
    libraries = "-lascendcl", "-lnnopbase", "-lopapi", "-lhccl"
    subprocess.run(["cc", "main.c", *flags, *libraries], cwd=tmp_path, check=True)
    output = subprocess.check_output([tmp_path / "a.out"], text=True)
    expected = "961001 .*Flip.*needs PyTorch.*961001 .*NpuFormatCast.*not implement.*\n5 .*PyTorch"
    assert re.match(expected, output, re.S), output
