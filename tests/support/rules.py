"""What the vendor's pages say of the reference operators, written out apart from the product."""

from .acl import DType


def named(names):
    return frozenset(DType[name] for name in names.split())


BASE = named("FLOAT FLOAT16 DOUBLE INT8 UINT8 INT16 INT32 INT64 BOOL COMPLEX64 COMPLEX128")
WIDE = named("UINT16 UINT32 UINT64")
BF16 = named("BF16")
FLOAT8 = named("HIFLOAT8 FLOAT8_E5M2 FLOAT8_E4M3FN")
FLOAT4 = named("FLOAT4_E2M1 FLOAT4_E1M2")
LOW = FLOAT8 | FLOAT4 | named("COMPLEX32 INT4")
ABSENT = frozenset()

CHIPS = ("910", "310P", "310B", "A2", "A3", "950")


def _row(old, small, a2, newest):
    return dict(zip(CHIPS, (old, old, small, a2, a2, newest), strict=True))


_MUL = _row(BASE, BASE, BASE | BF16, BASE | BF16)
_WITH_SCALAR = _MUL | {"310B": ABSENT}
_SIGNS = dict.fromkeys(CHIPS, named("FLOAT FLOAT16")) | {"910": ABSENT, "310B": ABSENT}
_A2_COPY = BASE | WIDE | BF16

DTYPES = {
    "aclnnCast": _row(BASE | WIDE, ABSENT, _A2_COPY, _A2_COPY | LOW),
    "aclnnInplaceCopy": _row(
        BASE | WIDE, BASE | WIDE, _A2_COPY, _A2_COPY | FLOAT8 | named("COMPLEX32")
    ),
    "aclnnInplaceFillScalar": _WITH_SCALAR,
    "aclnnMul": _MUL,
    "aclnnInplaceMul": _MUL,
    "aclnnMuls": _WITH_SCALAR,
    "aclnnInplaceMuls": _WITH_SCALAR,
    "aclnnSignBitsUnpack": _SIGNS,
    "aclnnSignBitsPack": _SIGNS,
    "acldvppToDtype": _row(ABSENT, ABSENT, named("UINT8 FLOAT"), ABSENT),
}


def has_cast_path(source, target):
    if not {source, target} & LOW:
        return True
    if DType.INT4 in (source, target):
        return (source, target) == (DType.INT32, DType.INT4)
    low, other = (source, target) if source in LOW else (target, source)
    beside = "FLOAT16 FLOAT COMPLEX64" if low == DType.COMPLEX32 else "FLOAT FLOAT16 BF16"
    return other in named(beside)
