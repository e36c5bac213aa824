"""Lets `torch.distributed` work in a process whose other ranks do not exist."""

import functools
import importlib
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch.distributed as dist
from torch._C._distributed_c10d import FakeProcessGroup
from torch.distributed import distributed_c10d as c10d

from hostnpu import _C


def start() -> None:
    handlers = importlib.import_module("torch.distributed.rendezvous")._rendezvous_handlers
    handlers.update(dict.fromkeys(("env", "tcp", "file"), _meet_nobody))
    c10d.ProcessGroupGloo = _LoneGloo
    for name, replacement in (
        ("broadcast_object_list", _as_its_own_source(c10d.broadcast_object_list)),
        ("monitored_barrier", _barrier),
    ):
        setattr(c10d, name, replacement)
        setattr(dist, name, replacement)


def _meet_nobody(url: str, **_options: object) -> Iterator[tuple[dist.Store, int, int]]:
    query = importlib.import_module("torch.distributed.rendezvous")._query_to_dict(
        url.partition("?")[2]
    )
    rank, ranks = (int(query.get(key) or os.environ[key.upper()]) for key in ("rank", "world_size"))
    yield dist.HashStore(), rank, ranks


class _LoneGloo:
    """For collectives on CPU tensors."""

    def __new__(cls, _store: dist.Store, rank: int, size: int, **_options: object) -> Any:
        return FakeProcessGroup._create_internal(rank, size)


def _barrier(group: dist.ProcessGroup | None = None, *_others: object, **_options: object) -> None:
    dist.barrier(group)


def _as_its_own_source(broadcast: Callable[..., Any]) -> Callable[..., Any]:
    """Another rank's objects cannot be made up, so the list keeps those of this rank."""

    @functools.wraps(broadcast)
    def broadcast_own(
        object_list: list[Any],
        src: int | None = None,
        group: dist.ProcessGroup | None = None,
        device: Any = None,
        group_src: int | None = None,
        **options: Any,
    ) -> Any:
        is_source = (
            dist.get_rank() == (src or 0)
            if group_src is None
            else dist.get_rank(group) == group_src
        )
        if not is_source:
            _C.report_assumption(
                "The objects of another rank are not known, so this rank kept its own."
            )
        return broadcast(object_list, dist.get_rank(), group, device, **options)

    return broadcast_own
