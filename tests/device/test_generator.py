import pickle
import struct

import pytest
import torch
import torch.utils.checkpoint


def state_of(seed, offset):
    return torch.tensor(list(struct.pack("<Qq", seed, offset)), dtype=torch.uint8)


def draw(device="npu", **options):
    tensor = torch.empty(64, device=device)
    fills = (tensor.uniform_, tensor.normal_, tensor.cauchy_, tensor.bernoulli_)
    return [fill(**options).tolist() for fill in fills]


@pytest.mark.fresh
def test_seeding_before_first_use():
    torch.manual_seed(-1)
    torch.npu.set_rng_state(state_of(5, 8), "npu:1")
    assert not torch.npu.is_initialized()
    first, second = torch.npu.get_rng_state_all()
    assert torch.equal(first, state_of(2**64 - 1, 0))
    assert torch.equal(second, state_of(5, 8))
    assert [generator.initial_seed() for generator in torch.npu.default_generators][1] == 5


def test_restoring_repeats_and_disturbs_no_other_generator():
    draw()
    cpu, (saved, other) = torch.get_rng_state(), torch.npu.get_rng_state_all()
    first = draw()
    assert draw() != first
    torch.npu.random.set_rng_state(saved)
    assert draw() == first
    assert torch.equal(torch.get_rng_state(), cpu)
    assert torch.equal(torch.npu.get_rng_state(1), other)


def test_manual_seed_is_for_the_current_device():
    with torch.npu.device(1):
        torch.npu.manual_seed(7)
        assert torch.npu.initial_seed() == 7
    assert torch.npu.initial_seed() == 0
    torch.npu.seed_all()
    assert torch.equal(*torch.npu.get_rng_state_all())
    assert torch.npu.initial_seed() != 0


def test_a_generator_of_ones_own():
    generator = torch.Generator("npu").manual_seed(3)
    copy = pickle.loads(pickle.dumps(generator))
    default = torch.npu.get_rng_state()
    assert draw(generator=generator) == draw(generator=copy)
    assert generator.get_offset() > 0
    assert torch.equal(torch.npu.get_rng_state(), default)
    with pytest.raises(RuntimeError, match="Expected a 'npu' device type for generator"):
        draw(generator=torch.Generator())


@pytest.mark.parametrize(
    ("damaged", "message"),
    [
        (state_of(1, 0)[:15], "has 16 bytes .* but got 15"),
        (torch.get_rng_state(), "has 16 bytes"),
        (state_of(1, 0).long(), "ByteTensor"),
        (bytes(16), "ByteTensor"),
        (state_of(1, 3), "multiple of 4"),
        (state_of(1, -4), "non-negative"),
    ],
)
def test_a_damaged_state_changes_nothing(damaged, message):
    before = torch.stack(torch.npu.get_rng_state_all())
    with pytest.raises((RuntimeError, TypeError), match=message):
        torch.npu.set_rng_state(damaged)
    with pytest.raises((RuntimeError, TypeError), match=message):
        torch.npu.set_rng_state_all([state_of(9, 0), damaged])
    assert torch.equal(torch.stack(torch.npu.get_rng_state_all()), before)


def test_fork_rng_and_checkpoint_know_the_device():
    assert torch.utils.checkpoint.DefaultDeviceType.get_device_type() == "npu"
    with torch.random.fork_rng([0], device_type="npu"):
        first = draw()
    assert draw() == first
    assert torch.npu._initialized
