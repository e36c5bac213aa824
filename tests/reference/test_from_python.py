"""The low-precision casts, the sign bits and ToDtype, as PyTorch programs reach them."""

import numpy as np
import pytest
import torch
import torch_npu

import hostnpu
from support.older_pytorch import to_8_bits

on_950 = pytest.mark.fresh(chip="950")


def names(trace):
    return [launch.name for launch in trace.launches]


def codes(tensor):
    return tensor.cpu().contiguous().view(torch.uint8)


@on_950
def test_to_with_pytorchs_8_bit_floats():
    values = torch.randn(33, 70) * torch.logspace(-6, 6, 70)
    for low in (torch.float8_e5m2, torch.float8_e4m3fn):
        for wide in (torch.float32, torch.float16, torch.bfloat16):
            source = values.to(wide).t()
            with hostnpu.trace() as trace:
                narrow = source.npu().to(low)
                back = narrow.to(wide)
            assert names(trace) == ["aclnnCast"] * 2
            expected = to_8_bits(source, low)
            assert torch.equal(codes(narrow), codes(expected))
            assert torch.equal(back.cpu(), expected.to(wide))
            assert torch.equal(codes(narrow[::2].clone()), codes(expected[::2]))
        assert "npu:0" in repr(narrow)
        with pytest.raises(RuntimeError, match="can only be cast from"):
            torch.ones(2, dtype=torch.int32).npu().to(low)
    with pytest.raises(RuntimeError, match="float4_e2m1fn_x2"):
        values.npu().to(torch.float4_e2m1fn_x2)


@on_950
@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_to_with_complex32():
    values = torch.randn(5, 6, dtype=torch.complex64)
    narrow = values.npu().t().conj().to(torch.complex32)
    expected = values.t().conj().to(torch.complex32).to(torch.complex64)
    assert torch.equal(narrow.to(torch.complex64).cpu(), expected)


def test_other_chips_refuse_the_low_types():
    values = torch.ones(2, device="npu")
    with pytest.raises(RuntimeError, match=r"(?s)161002.*EZ1001.*DT_FLOAT8_E4M3FN"):
        values.to(torch.float8_e4m3fn)
    with pytest.raises(RuntimeError, match="DT_HIFLOAT8"):
        torch_npu.npu_dtype_cast(values, torch_npu.hifloat8)


def test_dtype_numbers():
    extra = "int4 complex32 hifloat8 float8_e5m2 float8_e4m3fn float8_e8m0fnu float4_e2m1fn_x2"
    numbers = [getattr(torch_npu, name) for name in [*extra.split(), "float4_e1m2fn_x2", "float32"]]
    assert numbers == [285, 289, 290, 291, 292, 293, 296, 297, 256]
    values = torch.ones(2, device="npu")
    ordinary = "float16 bfloat16 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool"
    for name in [*ordinary.split(), "complex64", "complex128"]:
        for dtype in (getattr(torch, name), getattr(torch_npu, name)):
            assert torch_npu.npu_dtype_cast(values, dtype).dtype == getattr(torch, name)


@on_950
def test_dtype_cast_packs_4_bit_types():
    cast = torch_npu.npu_dtype_cast
    integers = torch.tensor([[1, -1], [2, -8], [3, 7], [4, 0]], dtype=torch.int32).npu().t()
    assert cast(integers, torch_npu.int4).tolist() == [[0x21, 0x43], [0x8F, 0x07]]

    values = torch.tensor([[0.5, -1.5, 1.0, 0.0], [1.5, 1.0, -0.5, -1.0]])
    for dtype in (torch_npu.float4_e2m1fn_x2, torch_npu.float4_e1m2fn_x2):
        packed = cast(values.npu(), dtype)
        assert (packed.dtype, packed.shape) == (torch.uint8, (2, 2))
        assert torch.equal(cast(packed, torch.float32, dtype).cpu(), values)
        assert torch.equal(cast(packed[1], torch.float32, dtype).cpu(), values[1])
        assert torch.equal(cast(packed[:, 1:], torch.float32, dtype).cpu(), values[:, 2:])
    own = cast(values.npu(), torch.float4_e2m1fn_x2)
    assert own.dtype == torch.float4_e2m1fn_x2
    assert torch.equal(cast(own[:, 1:], torch.float16).cpu(), values[:, 2:].half())
    for odd in (torch.ones(2, 3), torch.ones(())):
        with pytest.raises(RuntimeError, match="even last axis"):
            cast(odd.npu(), torch_npu.float4_e2m1fn_x2)


def test_dtype_cast_is_new_and_differentiable():
    x = torch.tensor([1.5, -2.0], device="npu", requires_grad=True)
    assert torch_npu.npu_dtype_cast(x, torch.float32).data_ptr() != x.data_ptr()
    torch_npu.npu_dtype_cast(x, torch_npu.float16).square().sum().backward()
    assert (x.grad.dtype, x.grad.tolist()) == (torch.float32, [3, -4])
    assert not torch_npu.npu_dtype_cast(x, torch.int32).requires_grad


def test_dtype_cast_refusals():
    values = torch.ones(2, device="npu")
    with pytest.raises(RuntimeError, match="dtype is 999"):
        torch_npu.npu_dtype_cast(values, 999)
    with pytest.raises(RuntimeError, match="input_dtype is 290, which a tensor of dtype Float"):
        torch_npu.npu_dtype_cast(values, torch.float16, torch_npu.hifloat8)
    with pytest.raises(RuntimeError, match="Expected NPU tensor"):
        torch_npu.npu_dtype_cast(values.cpu(), torch.float16)


@on_950
def test_hifloat8_tensor():
    import en_dtypes

    x = (torch.randn(4, 6) * 50).npu().requires_grad_()
    reference = x.detach().cpu().numpy().astype(en_dtypes.hifloat8)
    rounded = torch.from_numpy(reference.astype(np.float32))
    low = torch_npu.HiFloat8Tensor.to_hifloat8(x)
    assert (low.dtype, low.shape, low.device) == (x.dtype, x.shape, x.device)
    assert np.array_equal(low._data.cpu().numpy(), reference.view(np.uint8))
    assert torch.equal(low.from_hifloat8(torch.float16).cpu(), rounded.half())
    assert isinstance(low.t()[1:], torch_npu.HiFloat8Tensor)
    assert torch.equal((low.t()[1:] * 2).cpu(), rounded.t()[1:] * 2)
    (low.from_hifloat8() * 3 + low).sum().backward()
    assert (x.grad == 4).all()

    small = torch_npu.HiFloat8Tensor.to_hifloat8(torch.tensor([1.0, 2.0], dtype=torch.bfloat16))
    kept = small.clone()
    small[1:].add_(15)
    assert (small.tolist(), kept.tolist()) == ([1, 16], [1, 2])
    assert repr(small).startswith("HiFloat8Tensor(tensor([ 1., 16.]")


def test_sign_bits():
    values = torch.tensor([5.0, 4, 3, 2, 0, -1, -2, 4, 3, 2, 1, 0, -1, -2], device="npu")
    with hostnpu.trace() as trace:
        packed = torch_npu.npu_sign_bits_pack(values, 2)
        signs = torch_npu.npu_sign_bits_unpack(packed.view(-1), 2, torch.float16)
    assert names(trace) == ["aclnnSignBitsPack", "aclnnSignBitsUnpack"]
    assert (packed.dtype, packed.tolist()) == (torch.uint8, [[159], [15]])
    assert signs.dtype == torch.float16
    assert signs.tolist() == [[1, 1, 1, 1, 1, -1, -1, 1], [1, 1, 1, 1, -1, -1, -1, -1]]
    assert torch_npu.npu_sign_bits_pack(values[::2], 1).tolist() == [[0b0110111]]
    assert torch_npu.npu_sign_bits_pack(values[:0], 3).shape == (3, 0)
    for size in (0, -1, 3):
        with pytest.raises(RuntimeError, match=f"size is {size}, but must be positive and divide"):
            torch_npu.npu_sign_bits_unpack(packed.view(-1), size, torch.float32)


def test_to_dtype():
    image = torch.randint(256, (1, 3, 5, 14), dtype=torch.uint8)
    with hostnpu.trace() as trace:
        floats = hostnpu.dvpp.to_dtype(image.npu(), torch.float32, True, out_format="NHWC")
    assert names(trace) == ["acldvppToDtype"]
    assert np.array_equal(floats.cpu().numpy(), image.permute(0, 2, 3, 1).numpy() / np.float32(255))
    strided = floats[0, :, ::2]
    back = hostnpu.dvpp.to_dtype(strided, torch.uint8, True, format="NHWC", out_format="NCHW")
    assert torch.equal(back.cpu(), image[0, :, :, ::2])
    with pytest.raises(RuntimeError, match="C must be 1 or 3, not 5"):
        hostnpu.dvpp.to_dtype(floats, torch.uint8)
    with pytest.raises(ValueError, match="format is 'CHW'"):
        hostnpu.dvpp.to_dtype(floats, torch.uint8, format="CHW")


def test_shapes_without_data():
    with torch._subclasses.FakeTensorMode():
        values = torch.empty(32, device="npu")
        assert torch_npu.npu_dtype_cast(values, torch_npu.float4_e1m2fn_x2).shape == (16,)
        packed = torch_npu.npu_sign_bits_pack(values, 2)
        assert torch_npu.npu_sign_bits_unpack(packed.view(-1), 8, torch.half).shape == (8, 4)


def test_a_precision_finding_is_at_the_users_line():
    hostnpu.clear_findings()
    torch.tensor([100], dtype=torch.int32, device="npu").to(torch.int8)
    for _ in range(2):
        torch.tensor([5000], dtype=torch.int32, device="npu").to(torch.int8)
    torch.tensor([100], dtype=torch.int8).npu().mul_(torch.tensor([50], dtype=torch.int32).npu())
    found = [(f.file, f.count) for f in hostnpu.findings() if f.kind == "precision"]
    assert found == [(__file__, 2), (__file__, 1)]
