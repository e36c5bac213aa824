"""acldvppToDtype through the C API, against NumPy and torchvision."""

import itertools
import math

import numpy as np
import pytest
import torch

from support import acl, run_fresh
from support.acl import DType, Format, Tensor, refusal
from support.isas import ISAS

fresh = pytest.mark.fresh
FORMATS = (Format.NCHW, Format.NHWC)


def convert(image, dtype, normalize, formats=(Format.NCHW, Format.NCHW)):
    """Takes and gives the axes in the order C, H, W, whatever the formats in between."""
    source, target = (np.moveaxis(image, -3, -1) if f == Format.NHWC else image for f in formats)
    out = Tensor.empty(target.shape, dtype, formats[1])
    acl.run("acldvppToDtype", Tensor.of(source, format=formats[0]), dtype, normalize, out)
    return np.moveaxis(out.read(), -1, -3) if formats[1] == Format.NHWC else out.read()


@pytest.mark.parametrize("isa", ISAS)
def test_all_256_values(isa):
    def check():
        pixels = np.resize(np.arange(256).astype(np.uint8), (1, 3, 13, 41))
        floats = np.float32(pixels)
        for normalize, formats in itertools.product(
            (False, True), itertools.product(*[FORMATS] * 2)
        ):
            scaled = floats / np.float32(255) if normalize else floats
            images = {DType.UINT8: pixels, DType.FLOAT: scaled}
            for source, target in itertools.product(images, images):
                result = convert(images[source], target, normalize, formats)
                np.testing.assert_array_equal(result, images[target], strict=True)

        odd = np.resize(np.float32([-1, -0.5, 0.999, 1.5, 255.9, 256, 1e30, math.nan]), (1, 8, 8))
        assert (convert(odd, DType.UINT8, False) == [0, 0, 0, 1, 255, 255, 255, 0]).all()
        assert (convert(odd, DType.UINT8, True) == [0, 0, 255, 255, 255, 255, 255, 0]).all()

    run_fresh(check, isa=isa)


def test_normalizing_to_bytes_is_torchvisions():
    from torchvision.transforms.v2.functional import to_dtype

    image = torch.rand(3, 300, 401)
    expected, values = to_dtype(image, torch.uint8, scale=True).numpy(), image.numpy()
    for isa in ISAS:
        result = run_fresh(lambda: convert(values, DType.UINT8, True), isa=isa)
        np.testing.assert_array_equal(result, expected)


@fresh
@pytest.mark.parametrize("shape", [(1, 4, 6), (1, 3, 4, 6), (1, 1, 8192, 4096)])
def test_smallest_and_largest_resolution(shape):
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    floats = convert(pixels, DType.FLOAT, True)
    assert np.array_equal(floats, pixels / np.float32(255))
    assert np.array_equal(convert(floats, DType.UINT8, True), pixels)


def image(n=(1,), c=3, h=4, w=6, format=Format.NCHW):
    shape = (*n, h, w, c) if format == Format.NHWC else (*n, c, h, w)
    return Tensor.empty(shape, DType.UINT8, format)


def refused(source, out, dtype=DType.UINT8):
    return refusal("acldvppToDtype", source, dtype, False, out)


@fresh
def test_limits_of_each_axis():
    limits = {
        "n": ([(), (1,)], [(0,), (2,)]),
        "c": ([1, 3], [0, 2, 4]),
        "h": ([4, 8192], [3, 8193]),
        "w": ([6, 4096], [5, 4097]),
    }
    for format, (axis, (inside, outside)) in itertools.product(FORMATS, limits.items()):
        for size in inside:
            source, out = (image(**{axis: size}, format=format) for _ in range(2))
            acl.run("acldvppToDtype", source, DType.UINT8, False, out)
        for size in outside:
            wrong = image(**{axis: size}, format=format)
            assert f"{axis.upper()} must be" in refused(wrong, image())
            assert f"{axis.upper()} must be" in refused(image(), wrong)


@fresh
def test_other_refusals():
    acl.run("acldvppToDtype", image(n=()), DType.UINT8, False, image(format=Format.NHWC))
    for other in (image(c=1), image(h=5), image(w=7)):
        assert "must have those of self" in refused(image(), other)
    assert "must have dtype DT_FLOAT" in refused(image(), image(), DType.FLOAT)
    wrong = {
        "NCHW or NHWC": image(format=Format.ND),
        "from 3 to 4": image(n=(1, 1)),
        "has 2 dimensions": image().view([4, 6], format=Format.NCHW),
        "must be contiguous": image(w=12).view([3, 4, 6], [48, 12, 2], format=Format.NCHW),
    }
    for text, tensor in wrong.items():
        assert text in refused(tensor, image())
        assert text in refused(image(), tensor)
