"""The race checker goes by the part of a tensor that a call really touches."""

import warnings

import hypothesis
import pytest
import torch
from hypothesis import strategies

import hostnpu

pytestmark = pytest.mark.usefixtures("no_earlier_work")


def races(first, second):
    torch.npu.synchronize()
    hostnpu.clear_findings()
    with hostnpu.expect_findings("race"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        _kept = first()
        with torch.npu.stream(torch.npu.Stream()):
            _also_kept = second()
    torch.npu.synchronize()
    return any(finding.kind == "race" for finding in hostnpu.findings())


WRITES = {
    "index_put_": lambda x, rows, new: x.index_put_((rows,), new),
    "accumulate": lambda x, rows, new: x.index_put_((rows,), new, accumulate=True),
    "two axes": lambda x, rows, new: x.index_put_((rows, rows), new[:, 0]),
    "columns": lambda x, rows, new: x.__setitem__((slice(None), rows), new.T),
    "index_copy_": lambda x, rows, new: x.index_copy_(0, rows, new),
    "index_add_": lambda x, rows, new: x.index_add_(0, rows, new),
    "index_fill_": lambda x, rows, new: x.index_fill_(-1, rows, 1),
    "scatter_": lambda x, rows, new: x.scatter_(0, rows[:, None], new),
}


@pytest.mark.parametrize("name", WRITES)
def test_indexed_writes_race_only_on_the_same_rows(name):
    x, new = torch.zeros(6, 6, device="npu"), torch.ones(2, 6, device="npu")
    even, odd, both = torch.tensor([[0, 4], [1, 3], [3, 4]]).npu()
    write = WRITES[name]
    assert not races(lambda: write(x, even, new), lambda: write(x, odd, new))
    assert races(lambda: write(x, even, new), lambda: write(x, both, new))
    assert races(lambda: write(x, even, new), x.sum)


@pytest.mark.parametrize("beta", [0, 1])
def test_an_addend_with_a_factor_of_0_is_not_read(beta):
    x, m = torch.ones(2, 3, 3, device="npu")
    for call in (
        lambda: torch.addmm(x, m, m, beta=beta),
        lambda: torch.baddbmm(x, m[None], m[None], beta=beta),
        lambda: torch.addmv(x[0], m, m[0], beta=beta),
        lambda: torch.addr(x, m[0], m[0], beta=beta),
    ):
        assert races(x.zero_, call) == bool(beta)


bounds = strategies.lists(strategies.integers(0, 24), min_size=2, max_size=2, unique=True)


@hypothesis.settings(max_examples=60)
@hypothesis.given(
    bounds.map(sorted), bounds.map(sorted), strategies.booleans(), strategies.integers(0, 5)
)
def test_a_long_log_gives_the_same_verdicts(rows, columns, flat, shift):
    """Enough accesses that the checker indexes them. A mask of the elements says what is right."""

    def written(x):
        yield from (x[start : start + 2, 3] for start in range(0, 24, 2))
        yield from (x[:, column] for column in (0, 23))
        yield from (x[row, 10:12] for row in range(12))

    def probed(x):
        if flat:
            return x.view(-1)[rows[0] * 24 + columns[0] :: 24 + shift][: rows[1] - rows[0]]
        return x[slice(*rows), slice(*columns)]

    def second():
        for _ in range(20):
            x[:, 17].clone()
        probed(x).zero_()

    x, mask = torch.zeros(24, 24, device="npu"), torch.zeros(24, 24, dtype=torch.bool)
    for view in written(mask):
        view.fill_(True)
    assert races(lambda: [view.zero_() for view in written(x)], second) == probed(mask).any()
