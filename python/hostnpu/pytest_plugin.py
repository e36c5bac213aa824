"""The pytest plugin. It never imports PyTorch, and is silent in a suite that uses no device."""

import ctypes
import os
import sys
from collections.abc import Generator
from typing import Any

import pytest

import hostnpu
from hostnpu import _sdk
from hostnpu.cli import info
from hostnpu.report import text
from hostnpu.report.model import Finding, describe

_OPTIONS = {
    "npu_chip": "the chip to simulate: a soc or a family",
    "npu_strict": "fail as the card would",
    "npu_fail_on_findings": "fail each test that has a finding",
}
_MARKERS = [
    "npu_chips(*chips): run only on these socs or families",
    "npu_fail_on_findings(*kinds): fail if the test has findings, or those of the given kinds",
    "npu_allow_findings: never fail the test for its findings",
]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hostnpu")
    for name, purpose in _OPTIONS.items():
        is_flag = name != "npu_chip"
        flag = "--" + name.replace("_", "-")
        group.addoption(flag, action="store_true" if is_flag else "store", help=purpose)
        parser.addini(name, purpose, type="bool" if is_flag else "string")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Before any conftest.py, since one may use the device and so fix its settings."""
    options = vars(early_config.known_args_namespace)
    if options["npu_strict"] or early_config.getini("npu_strict"):
        os.environ["HOSTNPU_STRICT"] = "1"
    if chip := options["npu_chip"] or early_config.getini("npu_chip"):
        _find_chip(chip)
        os.environ["HOSTNPU_CHIP"] = chip


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)
    config.pluginmanager.register(_Watcher(config), "hostnpu-findings")


def pytest_runtest_setup(item: pytest.Item) -> None:
    for marker in item.iter_markers("npu_chips"):
        current = info.read()
        if not [name for name in marker.args if _names_chip(name, current)]:
            pytest.skip(f"for {', '.join(marker.args)}, not {current.soc.decode()}")


def _names_chip(name: str, current: info.Info) -> bool:
    """A family's name stands for all its socs."""
    soc_version, family = _find_chip(name)
    is_soc = name.strip().lower().startswith("ascend")
    return bool(soc_version == current.soc_version if is_soc else family == current.family)


def _find_chip(name: str) -> tuple[int, bytes | None]:
    soc_version, family = ctypes.c_int32(), ctypes.c_char_p()
    try:
        results = ctypes.byref(soc_version), ctypes.byref(family)
        _sdk.call("hostnpuFindChip", os.fsencode(name.strip()), *results)
    except _sdk.SdkError as error:
        raise pytest.UsageError(str(error)) from None
    return soc_version.value, family.value


def _uses_device() -> bool:
    return "hostnpu._C" in sys.modules and bool(sys.modules["hostnpu._C"].is_initialized())


class _Watcher:
    """Findings travel on the test reports, so that they also come back from xdist's workers."""

    def __init__(self, config: pytest.Config) -> None:
        self._fails = config.getoption("npu_fail_on_findings") or config.getini(
            "npu_fail_on_findings"
        )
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

    def _fatal(self, item: pytest.Item, findings: list[Finding]) -> list[Finding]:
        marker = item.get_closest_marker("npu_fail_on_findings")
        if item.get_closest_marker("npu_allow_findings") or not (marker or self._fails):
            return []
        kinds = marker.args if marker and marker.args else text.KINDS
        return [finding for finding in findings if finding["kind"] in kinds]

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
        vars(report)["hostnpu"] = {"chip": info.read().soc.decode(), "findings": findings}
        if report.passed and (fatal := self._fatal(item, findings)):
            report.outcome = "failed"
            lines = [f"hostnpu findings: {text.tally(fatal)}", *text.finding_lines(fatal)]
            report.longrepr = "\n".join(map(text.printable, lines))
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
            terminalreporter.line(text.printable(line))
