"""The class of the hccl backend, for its options."""

from datetime import timedelta
from typing import Any

from torch._C._distributed_c10d import Backend


class _IsHccl(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Backend) and instance.name() == "hccl"


class ProcessGroupHCCL(metaclass=_IsHccl):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        raise NotImplementedError("hostnpu makes this backend only in new_group(backend='hccl')")

    class Options(Backend.Options):
        """They tune a card's transport, and change no result."""

        def __init__(self, is_high_priority_stream: bool = False) -> None:
            super().__init__("hccl")
            self.is_high_priority_stream = is_high_priority_stream
            self.hccl_config: dict[str, int | str] = {}
            self.op_timeout = timedelta(minutes=30)
            self.group_id = ""
