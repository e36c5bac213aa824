"""The options of a dry run, and the variables that torchrun would give one rank of a job."""

import os

from hostnpu import _settings
from hostnpu.dry import LONE_VARIABLE, VARIABLE

MAX_RANKS = 65536
RANKS_PER_MACHINE = 8


def switch_on(
    dry: bool, ranks: int | None, rank: int | None, prefix: str, other_allocator: str | None
) -> dict[str, str]:
    """Applies the options of a command. Gives the variables that its program needs besides.

    `other_allocator` names what keeps the program from using ours, if anything does.
    """
    if dry:
        os.environ[VARIABLE] = "1"
    if other_allocator and _settings.is_dry():
        raise ValueError(
            f"a dry run needs hostnpu's allocator, so it does not go with {other_allocator}"
        )
    return environment(_settings.is_dry(), ranks, rank, prefix)


def environment(dry: bool, ranks: int | None, rank: int | None, prefix: str) -> dict[str, str]:
    """Raises ValueError for options that do not go together. `prefix` starts their names."""
    if ranks is None:
        if rank is not None:
            raise ValueError(f"{prefix}rank needs {prefix}ranks, the size of the job")
        return {}
    if not dry:
        raise ValueError(
            f"{prefix}ranks needs {prefix}dry. For real ranks, start the job with "
            "-m torch.distributed.run --nproc-per-node N"
        )
    if not 1 <= ranks <= MAX_RANKS:
        raise ValueError(f"{prefix}ranks is {ranks}; it must be from 1 to {MAX_RANKS}")
    rank = rank or 0
    if not 0 <= rank < ranks:
        raise ValueError(f"{prefix}rank is {rank}; it must be from 0 to {ranks - 1}")
    if "TORCHELASTIC_RUN_ID" in os.environ:
        raise ValueError(f"{prefix}ranks takes the place of torchrun, so start it without that")
    machine, local_rank = divmod(rank, RANKS_PER_MACHINE)
    local_ranks = min(ranks - machine * RANKS_PER_MACHINE, RANKS_PER_MACHINE)
    variables = {
        LONE_VARIABLE: 1,
        "RANK": rank,
        "WORLD_SIZE": ranks,
        "LOCAL_RANK": local_rank,
        "LOCAL_WORLD_SIZE": local_ranks,
        "GROUP_RANK": machine,
        "GROUP_WORLD_SIZE": -(-ranks // RANKS_PER_MACHINE),
        "ROLE_RANK": rank,
        "ROLE_WORLD_SIZE": ranks,
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": 29500,  # Nothing listens there.
        "HOSTNPU_DEVICES": os.environ.get("HOSTNPU_DEVICES") or local_ranks,
    }
    return {name: str(value) for name, value in variables.items()}
