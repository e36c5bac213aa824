"""Each device's default generator. Its state is 16 bytes: a uint64 seed and an int64 offset.

Seeding and setting a state do not initialise the device.
"""

from collections.abc import Iterable

import torch

from hostnpu import _C
from hostnpu.npu._state import Device, checked_index, use_device

__all__ = [
    "get_rng_state",
    "get_rng_state_all",
    "initial_seed",
    "manual_seed",
    "manual_seed_all",
    "seed",
    "seed_all",
    "set_rng_state",
    "set_rng_state_all",
]


def manual_seed(seed: int) -> None:
    """Seeds the current device. Does nothing if there is none."""
    if _C.device_count() > 0:
        _C.default_generator(-1).manual_seed(int(seed))


def manual_seed_all(seed: int) -> None:
    # A CPU generator checks the range and wraps a negative seed, as every generator should.
    _C.seed_default_generators(torch.Generator().manual_seed(int(seed)).initial_seed())


def seed() -> None:
    manual_seed(torch.Generator().seed())


def seed_all() -> None:
    manual_seed_all(torch.Generator().seed())


def initial_seed() -> int:
    return _C.default_generator(use_device(None)).initial_seed()


def get_rng_state(device: Device = "npu") -> torch.Tensor:
    return _C.default_generator(use_device(device)).get_state()


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state(index) for index in range(_C.device_count())]


def set_rng_state(new_state: torch.Tensor, device: Device = "npu") -> None:
    _C.default_generator(checked_index(device)).set_state(_packed(new_state))


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    """Sets all of the states or, if one is damaged or has no device, none."""
    states = [_packed(state) for state in new_states]
    for index, state in enumerate(states):
        _C.default_generator(checked_index(index)).clone_state().set_state(state)
    for index, state in enumerate(states):
        set_rng_state(state, index)


def _packed(state: torch.Tensor) -> torch.Tensor:
    if not isinstance(state, torch.Tensor):
        raise TypeError(f"RNG state must be a torch.ByteTensor, but got {type(state).__name__}")
    with torch._C._DisableFuncTorch():
        return state.contiguous()
