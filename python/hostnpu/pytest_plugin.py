"""The pytest plugin. It never imports PyTorch, and is silent in a suite that uses no device."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from hostnpu import _settings, dry, vendor
from hostnpu._sdk import SdkError
from hostnpu.dry import launcher, pytest_check
from hostnpu.report import gate
from hostnpu.report.model import KINDS, checked_kinds
from hostnpu.report.pytest_watcher import FATAL_KINDS, Watcher
from hostnpu_standin import extras

_GATE = pytest.StashKey[gate.Gate]()
_SWITCHES = {
    "npu_strict": "fail as the card would",
    "npu_fail_on_findings": "fail each test that has a finding, other than a slow or assumed one",
    "npu_dry": "skip large computations, and fail the tests that do not fit",
    "npu_vendor": "run the vendor's own torch_npu, if installed",
}
_RANKS = {
    "npu_ranks": "in a dry run: play one rank of a job of this size",
    "npu_rank": "the rank to play (default: 0)",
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
    for name, purpose in _RANKS.items():
        group.addoption("--" + name.replace("_", "-"), help=purpose)
        parser.addini(name, purpose)
    add = group.addoption
    add("--npu-fail-on", action="append", metavar="KINDS", help="fail for these kinds: race,chip")
    add("--npu-baseline", type=Path, metavar="FILE", help="fail for no finding that this file has")
    add("--npu-update-baseline", action="store_true", help="write the findings to the baseline")
    add("--npu-sarif", type=Path, metavar="FILE", help="write the findings as SARIF")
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
        _set_up_dry_run(early_config, options)
        early_config.stash[_GATE] = _gate(early_config, options)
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
    # A conftest.py may have loaded the plugin, too late for the hook above.
    if _GATE not in config.stash:
        with _usage_errors():
            config.stash[_GATE] = _gate(config, vars(config.option))
    watcher = Watcher(
        gate=config.stash[_GATE],
        sarif_file=_sarif_file(config),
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


def _set_up_dry_run(config: pytest.Config, options: dict[str, Any]) -> None:
    numbers = []
    for name in _RANKS:
        given = (options[name] or config.getini(name)).strip()
        if given and not given.removeprefix("-").isdecimal():
            raise ValueError(f"--{name.replace('_', '-')} is {given!r}; it must be a whole number")
        numbers.append(int(given) if given else None)
    asked = options["npu_dry"] or config.getini("npu_dry")
    if not (asked or os.environ.get(dry.VARIABLE) or numbers != [None, None]):
        return
    other = "--npu-vendor" if options["npu_vendor"] or config.getini("npu_vendor") else None
    os.environ.update(launcher.switch_on(asked, numbers[0], numbers[1], "--npu-", other))
    if _settings.is_dry():
        config.pluginmanager.register(pytest_check, "hostnpu-dry")
    if "hostnpu._C" in sys.modules:  # Another plugin has imported PyTorch already.
        dry.start()


def _gate(config: pytest.Config, options: dict[str, Any]) -> gate.Gate:
    groups = (each.replace(",", " ").split() or [each] for each in options["npu_fail_on"] or ())
    return gate.set_up(
        config.rootpath,
        fail_on=checked_kinds("--npu-fail-on", (name for group in groups for name in group)),
        fail_on_findings=options["npu_fail_on_findings"] or config.getini("npu_fail_on_findings"),
        excuses=[*(options["npu_excuse"] or ()), *config.getini("npu_excuse")],
        baseline=options["npu_baseline"],
        update_baseline=options["npu_update_baseline"],
    )


def _sarif_file(config: pytest.Config) -> Path | None:
    if (given := config.getoption("npu_sarif")) is None:
        return None
    path: Path = given.expanduser().absolute()
    if path.suffix == ".py" or path.is_dir() or not path.parent.is_dir():
        raise pytest.UsageError(
            f"--npu-sarif is {str(given)!r}, but takes a file to write: no script, and in a folder "
            "that exists"
        )
    return path


def _is_set(config: pytest.Config, switch: str) -> bool:
    return bool(config.getoption(switch) or config.getini(switch))


def _fatal_kinds(item: pytest.Item) -> set[str]:
    name = "npu_fail_on_findings"
    kinds = set(item.config.stash[_GATE].kinds)
    if marker := item.get_closest_marker(name):
        kinds = checked_kinds(name, marker.args or gate.UNNAMED_KINDS)
    for marker in item.iter_markers("npu_allow_findings"):
        kinds -= checked_kinds(marker.name, marker.args or KINDS)
    return kinds
