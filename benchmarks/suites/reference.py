"""The five reference operators, each beside the best thing that the host has for the job."""

import ctypes
import dataclasses
import functools
import importlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import torch
import torch_npu

import hostnpu
from benchmarks import Case, Work, on_both

M = 2**20
LARGE = 32 * M


def short(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def memcpy(moved: int) -> Work:
    """Reads and writes `moved` bytes in all, on as many threads as PyTorch has."""
    threads = torch.get_num_threads()
    source, target = torch.ones(2, threads, moved // 2 // threads, dtype=torch.uint8)
    pool = ThreadPoolExecutor(threads)

    def part(index: int) -> None:
        ctypes.memmove(target[index].data_ptr(), source[index].data_ptr(), source.shape[1])

    def work() -> None:
        others = [pool.submit(part, index) for index in range(1, threads)]
        part(0)
        for other in others:
            other.result()

    return work


def beside_memcpy(name: str, operation: Callable[..., object], *dtypes: torch.dtype) -> Case:
    """`operation` reads or writes each element of one tensor of each dtype once."""

    def ours() -> Work:
        tensors = [torch.ones(LARGE, dtype=dtype, device="npu") for dtype in dtypes]
        return lambda: operation(*tensors)

    moved = LARGE * sum(dtype.itemsize for dtype in dtypes)
    return Case(f"{name}, 32M, memcpy", ours, lambda: memcpy(moved), 0.7)


def at_memory_speed() -> Iterator[Case]:
    halves = (torch.float16, torch.bfloat16)
    for dtype in (torch.float32, *halves):
        yield beside_memcpy(f"fill {short(dtype)}", lambda x: x.fill_(1.5), dtype)
        yield beside_memcpy(
            f"mul {short(dtype)}", lambda a, b, out: torch.mul(a, b, out=out), *[dtype] * 3
        )
    pairs = [(torch.float32, other) for other in (*halves, torch.int32, torch.int64, torch.uint8)]
    for pair in [*pairs, halves, (torch.int32, torch.int64)]:
        for source, target in (pair, pair[::-1]):
            name = f"cast {short(source)} to {short(target)}"
            yield beside_memcpy(name, torch.Tensor.copy_, target, source)


def decode_e4m3(device: str) -> Work:
    return torch.randn(16 * M).to(torch.float8_e4m3fn).to(device).float


def encoding(dtype: str, package: str, reference: str) -> Case:
    def ours() -> Work:
        values = torch.randn(4 * M).npu()
        return lambda: torch_npu.npu_dtype_cast(values, getattr(torch_npu, dtype))

    def baseline() -> Work:
        values = torch.randn(4 * M).numpy()
        return functools.partial(
            values.astype, getattr(importlib.import_module(package), reference)
        )

    return Case(f"encode {reference}, 4M, {package}", ours, baseline, 3, chip="950")


def unpacking(dtype: torch.dtype) -> Case:
    def ours() -> Work:
        data = torch.randint(256, (2 * M,), dtype=torch.uint8).npu()
        return lambda: torch_npu.npu_sign_bits_unpack(data, 1, dtype)

    def baseline() -> Work:
        table = ((torch.arange(256)[:, None] >> torch.arange(8) & 1) * 2 - 1).to(dtype)
        data = torch.randint(256, (2 * M,), dtype=torch.uint8)
        return lambda: table.index_select(0, data.int())

    return Case(f"SignBitsUnpack to {short(dtype)}, 2M bytes, index_select", ours, baseline, 3)


def image_conversion(dtype: torch.dtype, height: int, width: int) -> Case:
    def prepare(device: str) -> Work:
        from torchvision.transforms.v2.functional import to_dtype

        image = torch.rand(1, 3, height, width)
        image = (image if dtype == torch.uint8 else (image * 255).byte()).to(device)
        convert = hostnpu.dvpp.to_dtype if device == "npu" else to_dtype
        return lambda: convert(image, dtype, True)

    return on_both(f"ToDtype to {short(dtype)}, {width}x{height}, torchvision", prepare, 2)


def layout(name: str, operation: Callable[[torch.Tensor, torch.Tensor], object]) -> Case:
    def prepare(device: str) -> Work:
        a, b = torch.randn(2, 2048, 2048).to(device)
        return lambda: operation(a, b)

    return on_both(f"{name}, 2048x2048", prepare, 1)


def cases() -> Iterator[Case]:
    yield from at_memory_speed()
    yield dataclasses.replace(on_both("decode float8_e4m3fn, 16M", decode_e4m3, 5), chip="950")
    yield encoding("float8_e4m3fn", "ml_dtypes", "float8_e4m3fn")
    yield encoding("float8_e5m2", "ml_dtypes", "float8_e5m2")
    yield encoding("hifloat8", "en_dtypes", "hifloat8")
    yield encoding("float4_e2m1fn_x2", "ml_dtypes", "float4_e2m1fn")
    yield encoding("float4_e1m2fn_x2", "en_dtypes", "float4_e1m2")
    yield from map(unpacking, (torch.float32, torch.float16))
    for dtype in (torch.float32, torch.uint8):
        yield image_conversion(dtype, 1080, 1920)
        yield image_conversion(dtype, 2160, 3840)
    yield layout("transposed mul", lambda a, b: a * b.t())
    yield layout("transposed cast", lambda a, _: a.t().half(memory_format=torch.contiguous_format))
    yield layout("strided mul", lambda a, b: a[:, ::2] * b[:, 1::2])
    yield layout("strided cast", lambda a, _: a[:, ::2].half())
    yield layout("strided fill", lambda a, _: a[:, ::2].fill_(1.5))
    yield layout("broadcast mul by a row", lambda a, b: a * b[0])
    yield layout("broadcast mul by a column", lambda a, b: a * b[:, :1])
