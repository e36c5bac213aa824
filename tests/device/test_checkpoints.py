"""Saving and loading, in our files and in the two formats that torch_npu writes."""

import copy
import gc
import io
import pickle
import zipfile
from collections import OrderedDict
from unittest import mock

import pytest
import safetensors.torch
import torch

from support import run_python

VALUES = torch.arange(6.0).view(2, 3)


def saved(value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    file.seek(0)
    return file


def sample():
    base = VALUES.npu()
    return {
        "base": base,
        "view": base.t()[1:],
        "weight": torch.nn.Parameter(VALUES.bfloat16().to("npu:1")),
        "conjugate": torch.tensor([1j]).npu().conj(),
        "empty": torch.empty(0, 2, device="npu"),
    }


def assert_same(loaded, original, device=None):
    for name, tensor in original.items():
        assert loaded[name].device == torch.device(device or tensor.device)
        assert (loaded[name].dtype, loaded[name].stride()) == (tensor.dtype, tensor.stride())
        assert loaded[name].requires_grad == tensor.requires_grad
        assert torch.equal(loaded[name].cpu(), tensor.cpu())


def assert_shared(loaded):
    assert loaded["view"].data_ptr() == loaded["base"].data_ptr() + 4


@pytest.mark.parametrize("location", [None, "cpu", "npu:1"])
@pytest.mark.parametrize(("weights_only", "zipped"), [(True, True), (False, True), (False, False)])
def test_round_trip(location, weights_only, zipped):
    original = sample()
    file = saved(original, _use_new_zipfile_serialization=zipped)
    loaded = torch.load(file, map_location=location, weights_only=weights_only)
    assert_same(loaded, original, location)
    assert_shared(loaded)


def test_pickle_deepcopy_and_mmap(tmp_path):
    original = sample()
    assert_same(pickle.loads(pickle.dumps(original)), original)
    torch.save(original, tmp_path / "file.pt")
    for duplicate in (copy.deepcopy(original), torch.load(tmp_path / "file.pt", mmap=True)):
        assert_same(duplicate, original)
        assert_shared(duplicate)
        assert duplicate["base"].data_ptr() != original["base"].data_ptr()


def test_safetensors(tmp_path):
    original = {"a": VALUES.npu(), "b": VALUES.bfloat16().npu()}
    safetensors.torch.save_file(original, tmp_path / "file")
    assert_same(safetensors.torch.load_file(tmp_path / "file", device="npu:1"), original, "npu:1")


def test_our_files_open_without_us(tmp_path):
    torch.save(sample(), tmp_path / "file.pt")
    content = (tmp_path / "file.pt").read_bytes()
    assert b"hostnpu" not in content
    assert b"torch_npu" not in content
    script = """
import importlib.util, sys, torch
assert not hasattr(torch, "npu") and not importlib.util.find_spec("torch_npu")
print(torch.load(sys.argv[1], map_location="cpu")["view"].tolist())
"""
    result = run_python("-c", script, tmp_path / "file.pt", HOSTNPU=0)
    assert result.stdout.strip() == "[[1.0, 4.0], [2.0, 5.0]]"


class Rebuilt:
    """Pickles as a call of `function` on the storage of `tensor`, as torch_npu's tensors do."""

    def __init__(self, function, tensor, last):
        storage = torch.TypedStorage(
            wrap_storage=tensor.untyped_storage(), dtype=tensor.dtype, _internal=True
        )
        layout = (tensor.storage_offset(), tuple(tensor.shape), tensor.stride())
        self.call = function, (storage, *layout, False, OrderedDict(), last)

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("location", [None, "cpu"])
def test_the_vendors_current_format(location):
    keys = ["base_sizes_/2/3/", "base_strides_/3/1/", "storage_sizes_/1/1/16/16/"]
    metadata = dict.fromkeys([*keys, "origin_format_/ND", "npu_format_/FRACTAL_NZ"], True)
    with mock.patch("torch.serialization.location_tag", return_value="npu:1"):
        file = saved(Rebuilt(torch._utils._rebuild_tensor_v2, VALUES, metadata))
    loaded = torch.load(file, map_location=location, weights_only=True)
    assert loaded.device == torch.device(location or "npu:1")
    assert torch.equal(loaded.cpu(), VALUES)


def older_file(info, **options):
    def stand_in(): ...

    stand_in.__module__, stand_in.__qualname__ = "torch_npu.utils.storage", "_rebuild_npu_tensor"
    tensors = {"base": VALUES, "view": VALUES.t()[1:]}
    with mock.patch("torch_npu.utils.storage._rebuild_npu_tensor", stand_in):
        content = {name: Rebuilt(stand_in, tensor, info) for name, tensor in tensors.items()}
        return saved(content, **options), tensors


@pytest.mark.filterwarnings("ignore:This checkpoint is in torch_npu's older format")
@pytest.mark.parametrize("info", [29, True])
@pytest.mark.parametrize(
    ("location", "weights_only", "zipped"),
    [
        (None, True, True),
        ("cpu", True, True),
        (torch.device("cpu"), False, True),
        (None, False, False),
    ],
)
def test_the_vendors_older_format(location, weights_only, info, zipped):
    file, tensors = older_file(info, _use_new_zipfile_serialization=zipped)
    with torch.npu.device(1):
        loaded = torch.load(file, map_location=location, weights_only=weights_only)
    assert_same(loaded, tensors, location or "npu:1")
    assert_shared(loaded)


@pytest.mark.fresh
def test_the_older_format_gives_one_notice():
    with pytest.warns(UserWarning, match="older format") as notices:
        torch.load(older_file(2)[0])
        torch.load(older_file(2)[0])
    assert len(notices) == 1


def rewritten(file, suffix, change):
    result = io.BytesIO()
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(result, "w") as target:
        for name in source.namelist():
            data = source.read(name)
            target.writestr(name, change(data) if name.endswith(suffix) else data)
    result.seek(0)
    return result


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: io.BytesIO(file.read()[:-200]), "zip archive"),
        (lambda file: rewritten(file, "data/0", lambda data: data[:8]), "size|resiz"),
        (
            lambda file: rewritten(file, "data.pkl", lambda data: data.replace(b"npu:1", b"npu:7")),
            "NPU device 7 but torch.npu.device_count\\(\\) is 2",
        ),
    ],
)
def test_a_damaged_file_is_refused_and_holds_no_memory(damage, message):
    file = damage(saved(sample()))
    before = torch.npu.memory_allocated()
    with pytest.raises(RuntimeError, match=message):
        torch.load(file)
    gc.collect()
    assert torch.npu.memory_allocated() <= before
