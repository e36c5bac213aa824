"""The race checker, through PyTorch. tests/native has its exact comparison with a model."""

import inspect
import itertools
import random
import warnings

import pytest
import torch

import hostnpu

pytestmark = pytest.mark.filterwarnings("ignore:hostnpu. race finding")


@pytest.fixture(autouse=True)
def _no_earlier_work():
    torch.npu.synchronize()
    hostnpu.clear_findings()
    yield
    torch.npu.synchronize()
    hostnpu.clear_findings()


def races():
    return [finding for finding in hostnpu.findings() if finding.kind == "race"]


def here():
    return inspect.currentframe().f_back.f_lineno


def ready(*shape):
    tensor = torch.ones(*shape, device="npu")
    torch.npu.synchronize()
    return tensor


def test_a_race_names_both_accesses_and_the_cure():
    side = torch.npu.Stream()
    x, written = torch.ones(8, device="npu"), here()
    with torch.npu.stream(side):
        y, read = x * x, here()

    (race,) = races()
    assert (race.file, race.line, race.count) == (__file__, read, 1)
    assert f"aclnnMul on stream {side.stream_id} of device 0 ({__file__}:{read})" in race.message
    assert f"on the default stream of device 0 ({__file__}:{written})" in race.message
    assert "wait_stream" in race.message
    side.synchronize()
    assert y.tolist() == [1.0] * 8


def test_repeats_at_one_line_give_one_finding_and_one_warning_there():
    side = torch.npu.Stream()
    x = torch.ones(8, device="npu")
    with warnings.catch_warnings(record=True) as caught, torch.npu.stream(side):
        warnings.simplefilter("always")
        for _ in range(5):
            _, line = x * x, here()

    assert [race.count for race in races()] == [5]
    assert [(warning.filename, warning.lineno) for warning in caught] == [(__file__, line)]


def test_the_host_route_is_checked_too():
    x = ready(8)
    with torch.npu.stream(torch.npu.Stream()):
        x.lgamma_()
    x.digamma()

    (race,) = races()
    assert "aten::lgamma" in race.message
    assert "aten::digamma" in race.message


def _by_stream(first, second):
    second.wait_stream(first)


def _by_event(first, second):
    second.wait_event(first.record_event())


def _through_a_third(first, second):
    third = torch.npu.Stream()
    third.wait_stream(first)
    second.wait_stream(third)


def _by_item(first, second):
    with torch.npu.stream(first):
        torch.ones(1, device="npu").item()


@pytest.mark.parametrize(
    "order",
    [
        _by_stream,
        _by_event,
        _through_a_third,
        _by_item,
        lambda first, second: first.synchronize(),
        lambda first, second: first.query(),
        lambda first, second: first.record_event().synchronize(),
        lambda first, second: first.record_event().query(),
        lambda first, second: torch.npu.synchronize(),
    ],
)
def test_every_way_to_order_two_streams_counts_but_only_in_its_direction(order):
    first, second = torch.npu.Stream(), torch.npu.Stream()
    x, y = ready(8), ready(8)
    with torch.npu.stream(first):
        x.fill_(2)
    order(first, second)
    with torch.npu.stream(second):
        x.mul_(x)
        y.fill_(2)
    assert races() == []
    with torch.npu.stream(first):
        y.mul_(y)
    assert len(races()) == 1


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [
        (lambda x: x[:4], lambda x: x[4:], False),
        (lambda x: x[:, :3], lambda x: x[:, 3:], False),
        (lambda x: x[:, 0::2], lambda x: x[:, 1::2], False),
        (lambda x: x[::2, ::2], lambda x: x.t()[1::2, 1::4], False),
        (lambda x: x.diagonal(), lambda x: x.diagonal(1), False),
        (lambda x: x[:5], lambda x: x[4:], True),
        (lambda x: x[2], lambda x: x[:, 7], True),
        (lambda x: x.diagonal(), lambda x: x[:, 3], True),
    ],
)
@pytest.mark.parametrize("write", [lambda x: x.fill_(2), torch.Tensor.lgamma_])
def test_slices_race_only_if_they_share_an_element(first, second, overlap, write):
    x = ready(8, 8)
    write(first(x))
    with torch.npu.stream(torch.npu.Stream()):
        write(second(x))
    assert len(races()) == overlap


def test_two_reads_are_no_race():
    x = ready(8)
    x * x
    with torch.npu.stream(torch.npu.Stream()):
        x * x
    assert races() == []


@pytest.mark.parametrize("recorded", [False, True])
def test_a_block_reused_while_another_stream_may_read_it(recorded):
    main, side = torch.npu.current_stream(), torch.npu.Stream()
    with torch.npu.stream(side):
        x = torch.ones(1000, device="npu")
    main.wait_stream(side)
    y = x * x
    if recorded:
        x.record_stream(main)
    address = x.data_ptr()
    del x
    with torch.npu.stream(side):
        z = torch.zeros(1000, device="npu")

    assert z.data_ptr() == address
    assert ["record_stream" in race.message for race in races()] == ([] if recorded else [True])
    assert y.sum().item() == 1000


@pytest.mark.parametrize("size", [1, 3, 1000, 300_000])
@pytest.mark.parametrize("waited", [False, True])
def test_a_cpu_operator_reads_a_download_too_early(size, waited):
    x = ready(size)
    result, line = x.to("cpu", non_blocking=True), here()
    if waited:
        torch.npu.synchronize()

    assert result.sum() == size
    assert [(race.file, race.line) for race in races()] == ([] if waited else [(__file__, line)])


def test_a_download_that_is_read_and_freed_with_no_wait_at_all():
    assert ready(4).to("cpu", non_blocking=True).tolist() == [1.0] * 4
    assert len(races()) == 1


def test_an_untouched_download_is_no_race():
    results = [ready(4).to("cpu", non_blocking=True) for _ in range(3)]
    assert results[0].sum() == 4  # The next `ready` waited for it.
    del results
    torch.empty(4, pin_memory=True).fill_(0)
    assert races() == []


@pytest.mark.parametrize("pinned", [False, True])
def test_an_upload_rewritten_through_numpy(pinned):
    buffer = torch.ones(1000, pin_memory=pinned)
    x = buffer.to("npu", non_blocking=True)
    buffer.numpy()[500] = 7

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.npu.synchronize()
    assert len(caught) == len(races()) == pinned
    assert x.sum().item() == 1000


def test_the_usual_prefetcher_is_no_race():
    side = torch.npu.Stream()
    total = torch.zeros(64, device="npu")
    for step in range(20):
        batch = torch.full((64,), float(step)).pin_memory()
        with torch.npu.stream(side):
            batch = batch.to("npu", non_blocking=True)
        torch.npu.current_stream().wait_stream(side)
        batch.record_stream(torch.npu.current_stream())
        total += batch
    assert total.tolist() == [190.0] * 64
    assert races() == []


def test_backward_through_side_streams_and_devices_is_no_race():
    weight = torch.ones(8, 8, device="npu", requires_grad=True)
    side = torch.npu.Stream()
    side.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(side):
        hidden = weight @ weight
    torch.npu.current_stream().wait_stream(side)
    hidden.record_stream(torch.npu.current_stream())
    (hidden.to("npu:1") * 2).sum().backward()
    assert weight.grad.tolist() == [[32.0] * 8] * 8
    assert races() == []


@pytest.mark.fresh(strict=1)
def test_in_strict_mode_a_race_is_an_error_and_changes_nothing():
    warnings.simplefilter("error")
    x = torch.ones(8, device="npu")
    with torch.npu.stream(torch.npu.Stream()):
        for touch in (lambda: x.fill_(5), x.lgamma):
            with pytest.raises(RuntimeError, match="race: .* may still be writing"):
                touch()
    assert x.tolist() == [1.0] * 8

    x.to("cpu", non_blocking=True).sum()
    with pytest.raises(RuntimeError, match="read or wrote pinned memory"):
        torch.npu.synchronize()
    assert (x * x).tolist() == [1.0] * 8
    assert len(races()) == 3


@pytest.mark.fresh(check=0, strict=1)
def test_nothing_is_checked_when_checks_are_off():
    warnings.simplefilter("error")
    x = torch.ones(8, device="npu")
    with torch.npu.stream(torch.npu.Stream()):
        x.fill_(5).to("cpu", non_blocking=True).sum()
    torch.npu.synchronize()
    assert hostnpu.findings() == []


class Model:
    """The order of a program as sets of tasks, and every access as a set of addresses."""

    def __init__(self, streams):
        self.after = {stream: set() for stream in streams}
        self.host = set()
        self.accesses = []
        self.tasks = itertools.count()

    def launch(self, stream, reads=(), writes=()):
        """Returns whether the launch races with an earlier one."""
        read, written = _addresses(reads), _addresses(writes)
        ordered = self.after[stream] | self.host
        race = any(
            written & (past_read | past_written) or read & past_written
            for task, past_read, past_written in self.accesses
            if task not in ordered
        )
        task = next(self.tasks)
        self.accesses.append((task, read, written))
        self.after[stream].add(task)
        return race

    def hand_back(self, tensor, streams):
        """The allocator reuses a recorded block only after those streams' work up to its free."""
        block = _addresses([tensor])
        awaited = set().union(*(self.after[stream] for stream in streams))
        self.accesses = [
            (task, read - block, written - block) if task in awaited else (task, read, written)
            for task, read, written in self.accesses
        ]


def _addresses(tensors):
    return {
        tensor.data_ptr() + 4 * (row * tensor.stride(0) + column * tensor.stride(1))
        for tensor in tensors
        for row in range(tensor.size(0))
        for column in range(tensor.size(1))
    }


class RandomProgram:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.streams = [torch.npu.default_stream(), torch.npu.Stream(), torch.npu.Stream()]
        self.model = Model(self.streams)
        self.events = []
        self.slots = [self.allocate() for _ in range(3)]

    def allocate(self):
        """The tensor, the stream that owns its block, and the streams recorded on it."""
        stream = self.random.choice(self.streams)
        with torch.npu.stream(stream):
            return torch.empty(4, 4, device="npu"), stream, set()

    def view(self, slot):
        halves = [slice(0, 2), slice(2, 4), slice(0, 4, 2), slice(1, 4, 2)]
        return self.slots[slot][0][self.random.choice(halves), self.random.choice(halves)]

    def step(self):
        """Returns whether the model holds the step to be a race."""
        stream, other = self.random.sample(self.streams, 2)
        slot, other_slot = self.random.sample(range(len(self.slots)), 2)
        model = self.model
        choice = self.random.random()
        if choice < 0.5:
            target, source = self.view(slot), self.view(other_slot)
            with torch.npu.stream(stream):
                if choice < 0.15:
                    return model.launch(stream, writes=[target.fill_(1)])
                operator = self.random.choice([target.copy_, target.mul_, target.hypot_])
                return model.launch(stream, reads=[source], writes=[operator(source)])
        if choice < 0.6:
            stream.wait_stream(other)
            model.after[stream] |= model.after[other]
        elif choice < 0.7:
            self.events.append((stream.record_event(), set(model.after[stream])))
        elif choice < 0.8 and self.events:
            event, after = self.random.choice(self.events[-3:])
            stream.wait_event(event)
            model.after[stream] |= after
        elif choice < 0.83:
            stream.synchronize()
            model.host |= model.after[stream]
        elif choice < 0.93:
            self.slots[slot][0].record_stream(stream)
            self.slots[slot][2].add(stream)
        else:
            self.replace(slot)
        return False

    def replace(self, slot):
        tensor, owner, recorded = self.slots.pop(slot)
        self.model.hand_back(tensor, recorded - {owner})
        del tensor
        self.slots.append(self.allocate())


def test_random_programs_race_exactly_where_a_slow_model_says():
    outcomes = []
    for seed in range(60):
        torch.npu.synchronize()
        program = RandomProgram(seed)
        for step in range(100):
            hostnpu.clear_findings()
            outcomes.append(program.step())
            assert bool(races()) == outcomes[-1], f"seed {seed}, step {step}"
    assert 300 < sum(outcomes) < 3000
