"""The pytest plugin. It never imports PyTorch, and is silent in a suite that uses no device."""

import contextlib
import os
import sys
from collections.abc import Generator, Iterator
from typing import Any

import pytest

import hostnpu
from hostnpu import _settings
from hostnpu._sdk import SdkError
from hostnpu._text import printable
from hostnpu.report import text
from hostnpu.report.model import KINDS, Finding, checked_kinds, describe

_SWITCHES = {
    "npu_strict": "fail as the card would",
    "npu_fail_on_findings": "fail each test that has a finding",
}
_MARKERS = [
    "npu_chips(*chips): run only on these socs or families",
    "npu_fail_on_findings(*kinds): fail if the test has findings, or those of the given kinds",
    "npu_allow_findings: never fail the test for its findings",
]
_FATAL_KINDS = pytest.StashKey[set[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hostnpu")
    purpose = "the chip to simulate: a soc or a family"
    group.addoption("--npu-chip", help=purpose)
    parser.addini("npu_chip", purpose)
    for name, purpose in _SWITCHES.items():
        group.addoption("--" + name.replace("_", "-"), action="store_true", help=purpose)
        parser.addini(name, purpose, type="bool")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Before any conftest.py, since one may use the device and so fix its settings."""
    options = vars(early_config.known_args_namespace)
    if options["npu_strict"] or early_config.getini("npu_strict"):
        os.environ["HOSTNPU_STRICT"] = "1"
    if chip := options["npu_chip"] or early_config.getini("npu_chip"):
        with _usage_errors():
            _settings.family_of(chip)
        os.environ["HOSTNPU_CHIP"] = chip


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)
    config.pluginmanager.register(_Watcher(), "hostnpu-findings")


def pytest_runtest_setup(item: pytest.Item) -> None:
    with _usage_errors():
        item.stash[_FATAL_KINDS] = _fatal_kinds(item)
        for marker in item.iter_markers("npu_chips"):
            chips = [str(chip) for chip in marker.args]  # 910 and 950 look like numbers.
            # A list, so that a misspelt name is an error on every chip.
            if not any([_settings.simulates(chip) for chip in chips]):  # noqa: C419
                pytest.skip(f"for {', '.join(chips)}, not {_settings.read().soc.decode()}")


@contextlib.contextmanager
def _usage_errors() -> Iterator[None]:
    try:
        yield
    except (SdkError, ValueError) as error:
        raise pytest.UsageError(str(error)) from None


def _fatal_kinds(item: pytest.Item) -> set[str]:
    name = "npu_fail_on_findings"
    if item.get_closest_marker("npu_allow_findings"):
        return set()
    if marker := item.get_closest_marker(name):
        return checked_kinds(name, marker.args or KINDS)
    return set(KINDS if item.config.getoption(name) or item.config.getini(name) else ())


def _uses_device() -> bool:
    return "hostnpu._C" in sys.modules and bool(sys.modules["hostnpu._C"].is_initialized())


class _Watcher:
    """Findings travel on the test reports, so that they also come back from xdist's workers."""

    def __init__(self) -> None:
        self._counts: dict[tuple[Any, ...], int] = {}
        self._chip: str | None = None
        self._findings: dict[tuple[Any, ...], Finding] = {}

    def _take_new(self) -> list[Finding]:
        """Goes by the counts, which leaves `hostnpu.findings()` as the tests expect it."""
        findings = hostnpu.findings()
        before, self._counts = self._counts, {found[:-1]: found.count for found in findings}
        new = []
        for found in findings:
            earlier = before.get(found[:-1], 0)
            if found.count != earlier:
                count = found.count - earlier if found.count > earlier else found.count
                new.append(describe(found._replace(count=count)))
        return new

    def pytest_collection_finish(self) -> None:
        """What importing the test modules found is no test's fault."""
        if _uses_device():
            self._collect(self._take_new())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        # The findings of a fixture's set-up count with those of the test's call.
        if not _uses_device() or (report.when == "setup" and report.passed):
            return report
        findings = self._take_new()
        vars(report)["hostnpu"] = {"chip": _settings.read().soc.decode(), "findings": findings}
        kinds = item.stash.get(_FATAL_KINDS, set()) if report.passed else set()
        if fatal := [finding for finding in findings if finding["kind"] in kinds]:
            report.outcome = "failed"
            lines = [f"hostnpu findings: {text.tally(fatal)}", *text.finding_lines(fatal)]
            report.longrepr = "\n".join(map(printable, lines))
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if carried := vars(report).get("hostnpu"):
            self._chip = carried["chip"]
            self._collect(carried["findings"])

    def _collect(self, findings: list[Finding]) -> None:
        for finding in findings:
            key = finding["kind"], finding["message"], finding["file"], finding["line"]
            self._findings.setdefault(key, {**finding, "count": 0})["count"] += finding["count"]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._chip is None:
            return
        findings = list(self._findings.values())
        terminalreporter.section(f"hostnpu findings on {self._chip}: {text.tally(findings)}")
        for line in text.finding_lines(findings):
            terminalreporter.line(printable(line))
