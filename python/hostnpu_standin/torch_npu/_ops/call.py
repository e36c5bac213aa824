"""One call of a fused operator: its arguments by name, and the adapter's checks of them.

The limits of the operator itself are in its row and its plan, in csrc/ops.
"""

from collections.abc import Collection, Iterator
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NoReturn

import torch

from hostnpu import _C

from .._dtypes import NAMES, Dtype


class Code(IntEnum):
    """The number on the last line of the vendor's messages."""

    PARAMETER = 1001
    TYPE = 1002
    VALUE = 1003
    UNSUPPORTED = 1007


class Call:
    """Each argument of the schema is an attribute, with its default filled in."""

    def __init__(self, operator: str, arguments: dict[str, Any], is_traced: bool = False) -> None:
        self.arguments: dict[str, Any] = {}
        self.add_arguments(arguments)
        self.operator = operator
        self.is_traced = is_traced

    def add_arguments(self, arguments: dict[str, Any]) -> None:
        """A method wins over an argument of its name."""
        self.arguments |= arguments
        self.__dict__.update(arguments)
        for name in _METHODS.intersection(arguments):
            del self.__dict__[name]

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def refuse(self, reason: str, code: Code = Code.PARAMETER) -> NoReturn:
        raise RuntimeError(f"{self.operator}: {reason}{_C.error_line(code)}")

    def lack(self, what: str) -> NoReturn:
        """For what a card does and we do not."""
        raise NotImplementedError(f"{self.operator}: hostnpu does not implement {what}")

    def tensors(self, *names: str) -> Iterator[tuple[str, torch.Tensor]]:
        """The tensors among the named arguments, or among all, with those inside lists."""
        for name in names or self.arguments:
            value = self.arguments[name]
            if isinstance(value, torch.Tensor):
                yield name, value
            elif isinstance(value, list):
                for index, item in enumerate(value):
                    if isinstance(item, torch.Tensor):
                        yield f"{name}[{index}]", item

    def check_devices(self, on_host: Collection[str]) -> None:
        first = None
        for name, tensor in self.tensors():
            if name in on_host:
                if tensor.device.type == "npu" or tensor.dtype != torch.int32:
                    self.refuse(
                        f"{name} is {tensor.dtype} on {tensor.device}, but must be torch.int32 on "
                        "the CPU",
                        Code.TYPE,
                    )
                continue
            first = first or tensor.device
            if tensor.device.type not in ("npu", "meta"):
                self.refuse(
                    f"Expected all tensors to be on the same device. Expected NPU tensor, but "
                    f"{name} is on {tensor.device}. If a library chose this operator only because "
                    "torch_npu can be imported, move the model to npu or set HOSTNPU=0.",
                    Code.TYPE,
                )
            if tensor.device != first:
                self.refuse(
                    f"Expected all tensors to be on the same device, but {name} is on "
                    f"{tensor.device} and an earlier argument is on {first}.",
                    Code.TYPE,
                )

    def check_format(self) -> None:
        """Of the first tensor. Some operators take their weights tiled."""
        name, tensor = next(self.tensors(), (None, None))
        if tensor is not None and _C.refuses_tiled(self.operator, tensor):
            reason = (
                f"Current operator {self.operator} do not support internal format: {name} is "
                "tiled, but needs a base format. Use torch_npu.npu_format_cast(tensor, 2)."
            )
            if not _C.tolerate(reason):
                self.refuse(reason, Code.UNSUPPORTED)

    def check_choice(self, name: str, accepted: Collection[object]) -> None:
        if self.arguments[name] not in accepted:
            listed = ", ".join(map(repr, accepted))
            self.refuse(f"{name} is {self.arguments[name]!r}; accepted: {listed}", Code.VALUE)

    def dtype(self, name: str, default: str) -> Dtype:
        """An argument that is PyTorch's number of a dtype, or torch_npu's."""
        number = self.arguments[name]
        if number is not None and number not in NAMES:
            self.refuse(f"{name} is {number}, which is not a dtype that it takes", Code.TYPE)
        return Dtype(default if number is None else NAMES[number])

    def check_unused(self, *names: str) -> None:
        """For options that we lack, whose default is None, zero or empty."""
        for name in names:
            value = self.arguments[name]
            if isinstance(value, torch.Tensor) or value:
                self.lack(f"the argument {name}")


_METHODS = frozenset(vars(Call))
