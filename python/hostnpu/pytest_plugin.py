"""The pytest plugin. It never imports PyTorch, and is silent in a suite that uses no device."""

import contextlib
import os
from collections.abc import Iterator

import pytest

from hostnpu import _settings, vendor
from hostnpu._sdk import SdkError
from hostnpu.report.model import KINDS, checked_kinds
from hostnpu.report.pytest_watcher import FATAL_KINDS, Watcher
from hostnpu_standin import extras

_SWITCHES = {
    "npu_strict": "fail as the card would",
    "npu_fail_on_findings": "fail each test that has a finding",
    "npu_vendor": "run the vendor's own torch_npu, if installed",
}
_MARKERS = [
    "npu_chips(*chips): run only on these socs or families",
    "npu_fail_on_findings(*kinds): fail if the test has findings, or those of the given kinds",
    "npu_allow_findings(*kinds): never fail the test for its findings, or those of the given kinds",
]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hostnpu")
    purpose = "the chip to simulate: a soc or a family"
    group.addoption("--npu-chip", help=purpose)
    parser.addini("npu_chip", purpose)
    purpose = "exact, or card to narrow and saturate as the chip does"
    group.addoption("--npu-numerics", help=purpose)
    parser.addini("npu_numerics", purpose)
    purpose = "stand-ins for other packages of the vendor's: triton, vllm"
    group.addoption("--npu-extras", help=purpose)
    parser.addini("npu_extras", purpose)
    purpose = "KIND[:TEXT]: never warn of these findings or fail for them"
    group.addoption("--npu-excuse", action="append", help=purpose)
    parser.addini("npu_excuse", purpose, type="linelist")
    for name, purpose in _SWITCHES.items():
        group.addoption("--" + name.replace("_", "-"), action="store_true", help=purpose)
        parser.addini(name, purpose, type="bool")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Before any conftest.py, since one may use the device and so fix its settings."""
    options = vars(early_config.known_args_namespace)
    if options["npu_strict"] or early_config.getini("npu_strict"):
        os.environ["HOSTNPU_STRICT"] = "1"
    if options["npu_vendor"] or early_config.getini("npu_vendor"):
        with _usage_errors():
            vendor.switch_on()
    with _usage_errors():
        _settings.excuse([*(options["npu_excuse"] or ()), *early_config.getini("npu_excuse")])
        if listed := options["npu_extras"] or early_config.getini("npu_extras"):
            extras.switch_on("--npu-extras", listed)
    if numerics := options["npu_numerics"] or early_config.getini("npu_numerics"):
        with _usage_errors():
            os.environ["HOSTNPU_NUMERICS"] = _settings.checked_numerics("--npu-numerics", numerics)
    if chip := options["npu_chip"] or early_config.getini("npu_chip"):
        with _usage_errors():
            _settings.family_of(chip)
        os.environ["HOSTNPU_CHIP"] = chip


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)
    watcher = Watcher(
        fails_on_findings=_is_set(config, "npu_fail_on_findings"),
        strict=_is_set(config, "npu_strict"),
        chip=config.getoption("npu_chip") or config.getini("npu_chip"),
    )
    config.pluginmanager.register(watcher, "hostnpu-findings")


def pytest_runtest_setup(item: pytest.Item) -> None:
    with _usage_errors():
        item.stash[FATAL_KINDS] = _fatal_kinds(item)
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


def _is_set(config: pytest.Config, switch: str) -> bool:
    return bool(config.getoption(switch) or config.getini(switch))


def _fatal_kinds(item: pytest.Item) -> set[str]:
    name = "npu_fail_on_findings"
    kinds = set(KINDS if _is_set(item.config, name) else ())
    if marker := item.get_closest_marker(name):
        kinds = checked_kinds(name, marker.args or KINDS)
    for marker in item.iter_markers("npu_allow_findings"):
        kinds -= checked_kinds(marker.name, marker.args or KINDS)
    return kinds
