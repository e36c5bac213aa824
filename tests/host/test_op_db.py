"""PyTorch's own operator samples give on the device what they give on the CPU.

Select operators by their name in `op_db`: pytest tests/host/test_op_db.py -k "softmax or gelu"
"""

import functools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import op_db_worker
import pytest
import torch

from support import run_fresh

ACCUMULATOR = "PyTorch chooses a float32 accumulator on the CPU, and bfloat16 on an outside device."

# What is known to fail, by operator: the checks, and why.
FAILURES = {
    "torch.ops.aten._scaled_dot_product_flash_attention_for_cpu": (
        "float16",
        "It rounds inside, as on the CPU. Attention on the device never uses it.",
    ),
    "nn.functional.linear_cross_entropy.chunked": ("bfloat16", ACCUMULATOR),
    "nn.functional.linear_cross_entropy.chunked_none": ("bfloat16", ACCUMULATOR),
}

# What the chip refuses, which does not count towards the rate. Listed all the same, so that a
# wrong refusal shows.
REFUSED = {
    "chalf": ("float32 bfloat16 int64 non-contiguous queued backward", "Only 950 has COMPLEX32."),
}

MANY = 60
SAMPLE_COUNTS = [
    pytest.param(5, id="few"),
    pytest.param(MANY, id="many", marks=pytest.mark.long),
]


@functools.cache
def worker():
    return ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("forkserver"))


@functools.cache
def check(name, sample_count):
    """A crash costs one operator: the next gets a new worker."""
    try:
        return worker().submit(op_db_worker.check, name, sample_count).result()
    except BrokenProcessPool:
        worker.cache_clear()
        return dict.fromkeys(op_db_worker.CHECKS, "crashed"), []


NAMES = worker().submit(op_db_worker.names).result()


@pytest.fixture(scope="module", autouse=True)
def _stop_the_worker():
    yield
    worker().shutdown()
    worker.cache_clear()


def listed(table, name):
    return set(table[name][0].split()) if name in table else set()


@pytest.mark.parametrize("sample_count", SAMPLE_COUNTS)
@pytest.mark.parametrize("name", NAMES)
def test_operator(name, sample_count):
    # A few samples may miss a known failure, which would then seem out of date.
    outcomes, races = check(name, MANY if name in FAILURES else sample_count)
    failed = {label: error for label, error in outcomes.items() if error is not None}
    known = listed(FAILURES, name) | listed(REFUSED, name)
    assert "crashed" not in failed.values()
    if new := [f"{label}: {error}" for label, error in failed.items() if label not in known]:
        pytest.fail("\n\n".join(new), pytrace=False)
    assert known <= failed.keys(), "passes now: take it off the list"
    assert all("161002" in failed[label] for label in listed(REFUSED, name))
    assert races == []


@pytest.mark.skipif(torch.__version__ < "2.16", reason="the lists are those of the newest release")
def test_lists_name_real_operators():
    assert FAILURES.keys() | REFUSED.keys() <= set(NAMES)


@pytest.mark.long
@pytest.mark.parametrize("chip", ["910", "310P", "310B", "A3", "950"])
def test_waits_on_every_chip(chip):
    def wrong_waits():
        outcomes = (op_db_worker.check(name, 5, ["waits"])[0] for name in op_db_worker.names())
        return [outcome["waits"] for outcome in outcomes if outcome.get("waits")]

    assert run_fresh(wrong_waits, chip=chip) == []


def test_the_comparison_of_values_can_fail():
    exact = torch.linspace(1, 2, 50, dtype=torch.float64)
    rounded = exact.bfloat16()

    def compare(*ours):
        neighbours = [([each], [rounded], [exact]) for each in ours]
        op_db_worker.compare_values([ours[0].bfloat16()], [rounded], lambda: neighbours)

    close = exact * 1.02
    compare(close, rounded)
    for wrong in ((rounded * 1.06, rounded), (close, rounded * 1.06)):
        with pytest.raises(AssertionError):
            compare(*wrong)


def test_the_comparison_of_distributions_can_fail():
    first, second = torch.randn(2, op_db_worker.DRAWS, 25)
    op_db_worker.compare_distributions(first, second)
    for wrong in (first + 0.3, first * 1.3, first[:1].expand_as(first)):
        with pytest.raises(AssertionError):
            op_db_worker.compare_distributions(wrong, second)


@pytest.mark.parametrize("sample_count", SAMPLE_COUNTS)
def test_rate(sample_count, capsys):
    results = {label: [] for label in op_db_worker.CHECKS}
    for name in NAMES:
        for label, error in check(name, sample_count)[0].items():
            if label not in listed(REFUSED, name):
                results[label].append(error is None)
    with capsys.disabled():
        print()
        for label, passed in results.items():
            print(f"op_db {label}: {sum(passed)} of {len(passed)}, {sum(passed) / len(passed):.2%}")
    for label, passed in results.items():
        assert sum(passed) >= 0.99 * len(passed), label
