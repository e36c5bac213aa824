"""A C library and PyTorch in one process."""

import ctypes
from ctypes import byref, c_int64, c_size_t, c_void_p
from pathlib import Path

import pytest
import torch

import hostnpu
from support.extensions import build_library


@pytest.fixture(scope="module")
def library_path(tmp_path_factory):
    return build_library(
        Path(__file__).with_name("extension.c"), tmp_path_factory.mktemp("interop")
    )


@pytest.mark.fresh
@pytest.mark.parametrize("make_stream", [torch.npu.default_stream, torch.npu.Stream])
def test_c_launches_on_pytorchs_memory_and_stream(library_path, make_stream):
    square = ctypes.CDLL(library_path).square
    square.argtypes = [c_void_p, c_void_p, c_int64, c_void_p]
    stream = make_stream(1)
    with torch.npu.stream(stream), hostnpu.trace() as trace:
        source = torch.arange(4.0).npu() * 2
        result = torch.empty_like(source)
        assert square(source.data_ptr(), result.data_ptr(), 4, stream.npu_stream) == 0
        assert result.tolist() == [0, 4, 16, 36]
    assert [(launch.device, launch.stream) for launch in trace.launches] == [
        (1, stream.stream_id)
    ] * 2
    assert hostnpu.findings() == []


@pytest.mark.fresh
def test_pytorch_uses_memory_and_a_stream_that_c_made_first(library_path):
    create = ctypes.CDLL(library_path).create
    memory, handle = c_void_p(), c_void_p()
    assert create(1, (ctypes.c_float * 3)(1, 2, 3), c_size_t(3), byref(memory), byref(handle)) == 0

    device = torch.device("npu:1")
    storage = torch._C._construct_storage_from_data_pointer(memory.value, device, 12)
    tensor = torch.empty(0, device=device).set_(storage)
    stream = torch.npu.ExternalStream(handle.value, device)
    with torch.npu.stream(stream):
        assert torch.npu.current_stream().npu_stream == handle.value
        assert tensor.mul_(2).tolist() == [2, 4, 6]
    assert torch.npu.memory_allocated(device) == 0
    free, total = torch.npu.mem_get_info(device)
    assert free < total

    with pytest.raises(RuntimeError, match="10700[03]"):
        torch.npu.ExternalStream(handle.value, "npu:0")
    with pytest.raises(RuntimeError, match="107000"):
        torch.npu.ExternalStream(12345, device)
    assert hostnpu.findings() == []
