"""Each aten overload that the CPU runs works on the device, or is refused with a clear error."""

import contextlib
import signal

import overload_worker
import pytest

from support import Crashed, run_fresh


def check_from(first, path):
    """Notes each step in a file, so that a crash names its overload and loses nothing."""
    with open(path, "a", buffering=1) as log:
        for number, name in list(enumerate(overload_worker.names()))[first:]:
            signal.alarm(20)
            outcome = overload_worker.check(name, lambda side, n=number: print(n, side, file=log))
            print(number, "untried" if outcome is None else "done", repr(outcome), file=log)


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """The last word on each overload: "cpu" or "npu" if that side crashed."""
    path, names, last = tmp_path_factory.mktemp("overloads") / "log", overload_worker.names(), {}
    while (first := max(last, default=-1) + 1) < len(names):
        with contextlib.suppress(Crashed):
            run_fresh(check_from, first, path)
        rows = (line.split(" ", 2) for line in path.read_text().splitlines())
        last = {int(number): words for number, *words in rows}
    return {names[number]: words for number, words in last.items()}


def test_most_overloads_are_tried(outcomes):
    assert sum(words[0] == "done" for words in outcomes.values()) > len(outcomes) / 2


def test_none_crashes(outcomes):
    assert [name for name, words in outcomes.items() if words == ["npu"]] == []


def test_no_error_is_internal(outcomes):
    errors = {name: words[1] for name, words in outcomes.items() if words[0] == "done"}
    internal = overload_worker.INTERNAL
    assert {name: text for name, text in errors.items() if any(map(text.count, internal))} == {}
