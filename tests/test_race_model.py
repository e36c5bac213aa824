"""The race checker against a slow and plainly right model, on random PyTorch programs."""

import itertools
import random

import pytest
import torch

import hostnpu
from support.findings import races

pytestmark = [
    pytest.mark.filterwarnings("ignore:hostnpu. race finding"),
    pytest.mark.usefixtures("no_earlier_work"),
]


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
                operator = self.random.choice([target.copy_, target.mul_, target.atan2_])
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
