"""How the ranks of a communicator of libhccl.so find each other. That library imports this."""

import functools
import os
import socket
import uuid
from datetime import timedelta

import torch.distributed as dist

from hostnpu._build import import_extension

_LOOPBACK = "127.0.0.1"


def new_root() -> str:
    """Where this process listens, and a name for one communicator."""
    address, store = _server(os.getpid())
    return f"{address}/{store.port}/{uuid.uuid4().hex}"


def connect(root: str, rank: int, ranks: int) -> "tuple[dist.ProcessGroupGloo, timedelta]":
    """Waits for all ranks. Also gives the time that each call may take."""
    address, port, name = root.split("/")
    patience = _seconds("HCCL_CONNECT_TIMEOUT", 120)
    try:
        store = dist.PrefixStore(name, dist.TCPStore(address, int(port), timeout=patience))
        gloo = dist.ProcessGroupGloo(store, rank, ranks, patience)
    except RuntimeError as error:
        hint = " For several machines, set HCCL_IF_IP on each." if address == _LOOPBACK else ""
        raise RuntimeError(
            f"rank {rank} of {ranks} did not meet the others at {address}:{port} within "
            f"HCCL_CONNECT_TIMEOUT.{hint} {error}"
        ) from None
    return gloo, _seconds("HCCL_EXEC_TIMEOUT", 1800)


@functools.cache
def _server(_process: int) -> "tuple[str, dist.TCPStore]":
    """It stays, since there is no telling when the last rank has done with it."""
    address = os.environ.get("HCCL_IF_IP", "").strip() or _LOOPBACK
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    listener = socket.create_server((address, 0), family=family)
    port = listener.getsockname()[1]
    return address, dist.TCPStore(
        address, port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
    )


def _seconds(variable: str, default: int) -> timedelta:
    text = os.environ.get(variable, "").strip() or str(default)
    if not text.isdecimal():
        raise ValueError(f"{variable} is {text!r}; it must be a number of seconds, or 0 for none")
    return timedelta(seconds=min(int(text) or 2**31, 2**31))


import_extension("_hccl").provide()
