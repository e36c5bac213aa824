"""Under pytest, a dry run fails each test that does not fit."""

import sys
from collections.abc import Generator

import pytest


def _overdrafts() -> int:
    backend = sys.modules.get("hostnpu._C")
    if backend is None or not backend.is_initialized():
        return 0
    return sum(map(backend.overdrafts, range(backend.device_count())))


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    terminalreporter.write_line("hostnpu: This was a dry run. No large tensor was computed.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol() -> Generator[None, object, object]:
    before = _overdrafts()
    try:
        return (yield)
    finally:
        if _overdrafts() > before:
            sys.modules["torch"].npu.empty_cache()  # Or the next test would find room there.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call() -> Generator[None, None, None]:
    before = _overdrafts()
    yield
    if _overdrafts() > before:
        pytest.fail("hostnpu: a card would run out of memory in this test", pytrace=False)


pytest_runtest_setup = pytest_runtest_call
