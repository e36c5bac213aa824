"""Charges each finding to the test that made it, and fails what the pytest plugin was asked to."""

import sys
from collections.abc import Generator, Iterator, Set
from pathlib import Path
from typing import Any, TypedDict

import pytest

from hostnpu import _findings, _settings
from hostnpu._autoload import observer
from hostnpu._text import printable
from hostnpu.report import merging, sarif, text
from hostnpu.report.gate import Gate
from hostnpu.report.model import Finding, describe, new_ones

FATAL_KINDS = pytest.StashKey[set[str]]()
_UNCHECKED = "hostnpu cannot fail on findings, because HOSTNPU_CHECK=0 records none"


class _Message(TypedDict):
    """Travels on a test report or with a worker's output, so that it also comes back from xdist."""

    chip: str
    findings: list[Finding]
    complaints: list[str]
    """Each fails the session."""


def _uses_device() -> bool:
    if "hostnpu._watch" not in sys.modules:
        return False
    return bool(sys.modules["torch"].npu.is_initialized())


def _unraised_errors() -> Iterator[str]:
    while True:
        try:
            observer().take_unraised_error()
            return
        except RuntimeError as error:
            yield f"hostnpu: no call has raised this error: {error}"


def _fatal(findings: list[Finding], kinds: Set[str]) -> list[Finding]:
    return [finding for finding in new_ones(findings) if finding["kind"] in kinds]


def _listed(heading: str, findings: list[Finding]) -> list[str]:
    return [f"{heading}: {text.tally(findings)}", *text.finding_lines(findings)] if findings else []


class Watcher:
    def __init__(self, gate: Gate, sarif_file: Path | None, strict: bool, chip: str | None) -> None:
        self._fatal_kinds, self._baseline = gate
        self._sarif_file = sarif_file
        self._asked_strict = strict
        self._asked_chip = chip
        self._counts: dict[tuple[Any, ...], int] = {}
        self._outside_tests: list[Finding] = []
        self._chip: str | None = None
        self._findings: list[Finding] = []
        self._complaints: list[str] = []

    def _take_new(self) -> list[Finding]:
        new = []
        for found in _findings.ledger()[0]:
            key = (*found[:-1], found.library_file, found.library_line)
            if repeats := found.count - self._counts.get(key, 0):
                new.append(describe(found))
                new[-1]["count"], self._counts[key] = repeats, found.count
        if self._baseline:
            self._baseline.mark(new)
        return new

    def pytest_collection_finish(self) -> None:
        """What importing the test modules found is no test's fault."""
        if _uses_device():
            self._outside_tests += self._take_new()
            self._complaints += _unraised_errors()
            observer().order_finished_work()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        # The findings of a fixture's set-up count with those of the test's call.
        if not _uses_device() or (report.when == "setup" and report.passed):
            return report
        findings, settings = self._take_new(), _settings.read()
        vars(report)["hostnpu"] = _Message(
            chip=settings.soc.decode(), findings=findings, complaints=[]
        )
        kinds = item.stash.get(FATAL_KINDS, set())
        reasons = _listed("hostnpu findings", _fatal(findings, kinds))
        reasons += _unraised_errors()
        if kinds and not settings.check and report.when == "call":
            reasons.append(_UNCHECKED)
        if reasons and not report.failed:
            report.outcome = "failed"
            report.longrepr = "\n".join(map(printable, "\n".join(reasons).splitlines()))
            vars(report).pop("wasxfail", None)  # With it, pytest would not count the failure.
        if report.when == "teardown":
            observer().order_finished_work()
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._receive(vars(report).get("hostnpu"))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._receive(getattr(node, "workeroutput", {}).get("hostnpu"))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if _uses_device():
            message = self._last_message()
            getattr(session.config, "workeroutput", {})["hostnpu"] = message
            self._receive(message)
        if not hasattr(session.config, "workerinput"):  # Under xdist, the controller has them all.
            self._write_files(session)
        passed = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
        if self._complaints and passed:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _write_files(self, session: pytest.Session) -> None:
        files = {}
        if self._sarif_file:
            files[self._sarif_file] = sarif.render(self._findings, session.config.rootpath)
        if self._baseline and self._baseline.updates:
            if session.exitstatus == pytest.ExitCode.OK and not session.config.option.collectonly:
                files[self._baseline.path] = self._baseline.render(self._findings)
            else:
                self._complaints.append("the baseline stays as it was: the tests did not all pass")
        for path, content in files.items():
            try:
                path.write_text(content, encoding="utf-8")
            except OSError as error:
                self._complaints.append(f"cannot write {str(path)!r}: {error.strerror}")

    def _last_message(self) -> _Message:
        settings, findings = _settings.read(), self._outside_tests + self._take_new()
        chip, complaints = settings.soc.decode(), [*self._complaints, *_unraised_errors()]
        if fatal := _fatal(findings, self._fatal_kinds):
            complaints.append(f"findings outside any test: {text.tally(fatal)}")
        if self._fatal_kinds and not settings.check:
            complaints.append(_UNCHECKED)
        if self._asked_strict and not settings.strict:
            complaints.append("the suite changed HOSTNPU_STRICT, and did not run in strict mode")
        if self._asked_chip and not _settings.simulates(self._asked_chip):
            complaints.append(f"the suite ran on {chip}, not on {self._asked_chip}")
        return _Message(chip=chip, findings=findings, complaints=complaints)

    def _receive(self, message: _Message | None) -> None:
        if message is None:
            return
        self._chip = message["chip"]
        self._complaints += message["complaints"]
        if message["findings"]:
            self._findings = merging.summed([*self._findings, *message["findings"]])

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        findings = self._findings
        if self._chip is not None:
            terminalreporter.section(f"hostnpu findings on {self._chip}: {text.tally(findings)}")
        for line in text.finding_lines(findings):
            terminalreporter.line(printable(line))
        for complaint in dict.fromkeys(self._complaints):
            terminalreporter.line(printable(f"FAILED: {complaint}"), red=True)
