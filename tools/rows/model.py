"""An operator's row, once it has been read and checked."""

import re
from dataclasses import dataclass, field

MAX_RANK = 8


class RowError(Exception):
    """A fault in a row. The reader adds the file and the row's name."""


@dataclass(frozen=True)
class Type:
    c: str
    """As an input in the C header."""
    plan: str
    """As a plan takes it."""
    kind: str
    """The member of ops::Kind."""
    optional_plan: str | None = None
    """As a plan takes it if it may be null. An absent list, array or string is an empty one."""

    @property
    def holds_tensors(self) -> bool:
        return self.kind in ("Tensor", "TensorList")

    @property
    def holds_scalars(self) -> bool:
        return self.kind in ("Scalar", "ScalarList")

    @property
    def has_dtype(self) -> bool:
        return self.holds_tensors or self.holds_scalars or self.kind == "DType"


def _empty_if_null(c: str, plan: str, kind: str) -> Type:
    return Type(c, plan, kind, plan)


TYPES = {
    "Tensor": Type("const aclTensor*", "const Tensor&", "Tensor", "const OptionalTensor&"),
    "Scalar": Type("const aclScalar*", "const Scalar&", "Scalar", "const std::optional<Scalar>&"),
    "TensorList": _empty_if_null("const aclTensorList*", "const TensorList&", "TensorList"),
    "ScalarList": _empty_if_null("const aclScalarList*", "const ScalarList&", "ScalarList"),
    "IntArray": _empty_if_null("const aclIntArray*", "std::span<const int64_t>", "IntArray"),
    "FloatArray": _empty_if_null("const aclFloatArray*", "std::span<const float>", "FloatArray"),
    "BoolArray": _empty_if_null("const aclBoolArray*", "const std::vector<bool>&", "BoolArray"),
    "String": _empty_if_null("const char*", "std::string_view", "String"),
    # Some headers leave the const out, although nothing is written.
    "CharPointer": _empty_if_null("char*", "std::string_view", "String"),
    "DType": Type("aclDataType", "DType", "DType"),
    **{
        name: Type(name, name, "Integer")
        for name in ("bool", "int8_t", "int32_t", "int64_t", "uint64_t")
    },
    **{name: Type(name, name, "Real") for name in ("float", "double")},
}

Range = tuple[int, int]


@dataclass(frozen=True)
class CardRule:
    """What some chips ask of one parameter. Sets of dtypes are C++ expressions."""

    chips: tuple[str, ...]
    source: str
    finding: bool
    dtypes: str | None = None
    refuses: str | None = None
    contiguous: str | None = None
    same_dtype: str | None = None
    ranks: Range | None = None
    values: Range | None = None
    formats: tuple[str, ...] = ()


@dataclass(frozen=True)
class Limit:
    """A card's rule with a condition. `code` is that condition in C++, about `names`."""

    chips: tuple[str, ...]
    source: str
    finding: bool
    when: str
    names: tuple[str, ...]
    code: str
    remedy: str
    fault: int
    status: int = 0


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Type
    access: str
    """Read, Write or ReadWrite."""
    optional: bool
    ranks: Range = (0, MAX_RANK)
    kernel_dtypes: str | None = None
    card: tuple[CardRule, ...] = ()
    narrows: bool = False
    unaligned: bool = False
    use: str = "plan"
    """Or "lacks" if our kernel needs it absent, or "ignores" if it changes nothing for us."""

    @property
    def c_type(self) -> str:
        return self.type.c if self.access == "Read" else self.type.c.removeprefix("const ")

    @property
    def plan_type(self) -> str:
        return (self.optional and self.type.optional_plan) or self.type.plan

    @property
    def plan_name(self) -> str:
        return snake_case(self.name)


@dataclass(frozen=True)
class Formula:
    name: str
    inputs: tuple[str, ...]
    result: str
    """common, floating or bool."""


@dataclass(frozen=True)
class Forwarding:
    """A plan that is another operator's, with these C++ expressions as its arguments."""

    target: "Operator"
    arguments: tuple[str, ...]
    lists: tuple[str, ...] = ()
    """If there are any, it is called once for each position `i` in these parameters."""


@dataclass(frozen=True)
class Program:
    """What the host route runs. See programs.py."""

    text: str
    resizes: tuple[str, ...] = ()
    """The outputs whose shapes depend on values."""
    lists: tuple[str, ...] = ()
    """If there are any, it runs once for each position in these parameters."""


@dataclass(frozen=True)
class Operator:
    name: str
    topic: str
    summary: str
    header: str
    assumed: str
    parameters: tuple[Parameter, ...]
    implemented: bool
    """Whether it has a kernel of ours."""
    aten: tuple[str, ...] = ()
    absent: dict[str, str] = field(default_factory=dict)
    """The source of that fact, by chip."""
    body: Formula | Forwarding | None = None
    """None if its plan is written by hand."""
    host: Program | None = None
    probed: bool = False
    """The vendor's adapter tests whether it is exported, and can do without."""
    max_workspace: bool = False
    """It has a second name for its first phase, by which a graph sizes a workspace for updates."""
    moves: bool = False
    """It only moves elements, so the half types need no widening, and nothing overflows."""
    limits: tuple[Limit, ...] = ()

    @property
    def planned(self) -> list[Parameter]:
        """The parameters that its plan takes."""
        return [each for each in self.parameters if each.use == "plan"]

    @property
    def exported(self) -> bool:
        return self.implemented or self.host is not None or not self.probed

    @property
    def prefix(self) -> str:
        return split_name(self.name)[0]

    @property
    def stem(self) -> str:
        return split_name(self.name)[1]

    @property
    def plan_name(self) -> str:
        return snake_case(self.stem)

    @property
    def header_path(self) -> str:
        if not self.implemented and self.host is None:
            return "aclnnop/aclnn_unimplemented.h"
        family = "aclnn" if self.prefix == "acl" else self.prefix
        return f"{family}op/{self.prefix}_{self.header}.h"


def split_name(name: str) -> tuple[str, str]:
    match = re.fullmatch(r"(aclnn|acldvpp|acl|hostnpu)([A-Z]\w*)", name)
    if not match:
        raise RowError(
            "the name must start with aclnn, acldvpp, acl or hostnpu, and then a capital"
        )
    return match[1], match[2]


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
