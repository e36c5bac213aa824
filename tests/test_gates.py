"""A gate fails if a finding ever happened, and says so if it cannot tell."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import hostnpu
from support import run_python

START = "import atexit, os\n{}\nimport torch, hostnpu\nx = torch.ones(4, device='npu')\n"
TOUCH = "x.to('cpu', non_blocking=True).tolist()"
GATE = ("--fail-on-findings",)

# Before and after the import, the options, the status and a part of the message.
SCRIPTS = {
    "cleared": ("", "x.double(); hostnpu.clear_findings()", GATE, 3, "kind chip"),
    "abrupt": ("", "x.double(); os._exit(0)", GATE, 3, "gives float32 on a card"),
    "abrupt and unseen": ("", f"{TOUCH}; os._exit(0)", GATE, 3, "ended abruptly"),
    "last exit handler": ("atexit.register(lambda: x.lgamma())", "", GATE, 3, "kind fallback"),
    "checker off": ("os.environ['HOSTNPU_CHECK'] = '0'", "", GATE, 3, "HOSTNPU_CHECK=0"),
    "not strict": ("os.environ['HOSTNPU_STRICT'] = '0'", "", ("--strict",), 3, "HOSTNPU_STRICT"),
    "other chip": ("os.environ['HOSTNPU_CHIP'] = 'A2'", "", ("--chip=310P",), 0, "on Ascend910B3:"),
    "expected": ("", f"with hostnpu.expect_findings('race'): {TOUCH}", GATE, 0, "findings: none"),
    "other kind": ("", f"with hostnpu.expect_findings('chip'): {TOUCH}", GATE, 3, "kind race"),
    "strict": ("", f"{TOUCH}; hostnpu.clear_findings()", ("--strict",), 1, "race: The host"),
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    def run(name):
        before, after, options, *_ = SCRIPTS[name]
        script = tmp_path_factory.mktemp("gate") / "script.py"
        script.write_text(START.format(before) + after)
        report = script.with_suffix(".json")
        result = run_python("-m", "hostnpu", "run", "--json", report, *options, script, check=False)
        return result, json.loads(report.read_text())

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(SCRIPTS, pool.map(run, SCRIPTS), strict=True))


@pytest.mark.parametrize("name", SCRIPTS)
def test_run(runs, name):
    result, _ = runs[name]
    *_, status, message = SCRIPTS[name]
    assert result.returncode == status, result.stderr
    assert message in result.stderr


def test_the_report_names_the_chip_that_ran(runs):
    [run] = runs["other chip"][1]["runs"]
    assert run["chip"] == run["processes"][0]["settings"]["chip"] == "Ascend910B3"


def test_a_gate_without_the_checker_is_refused():
    result = run_python("-m", "hostnpu", "run", *GATE, "-m", "this", check=False, HOSTNPU_CHECK=0)
    assert result.returncode == 2
    assert "HOSTNPU_CHECK=0" in result.stderr


def test_a_strict_worker_of_multiprocessing_ends_with_an_error():
    script = f"""
import multiprocessing, torch
def work():
    x = torch.ones(4, device="npu")
    {TOUCH}
worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
worker.join()
print(worker.exitcode)
"""
    result = run_python("-c", script, strict=1)
    assert result.stdout == "1\n"
    assert "race: The host" in result.stderr


def gated():
    return [(finding.kind, finding.count) for finding in hostnpu._findings.ledger()[0]]


@pytest.mark.fresh
@pytest.mark.filterwarnings("ignore:hostnpu")
def test_expecting_nests_and_ends_with_its_block():
    x = torch.ones(2, device="npu")
    with hostnpu.expect_findings(["fallback", "chip"]):
        with pytest.raises(KeyError), hostnpu.expect_findings("race, fallback"):
            raise KeyError
        x.lgamma()
    assert gated() == []
    assert [finding.kind for finding in hostnpu.findings()] == ["fallback"]
    x.lgamma()
    assert gated() == [("fallback", 1)]
    with pytest.raises(ValueError, match="'races', but accepts"), hostnpu.expect_findings("races"):
        pass


@pytest.mark.fresh
@pytest.mark.filterwarnings("ignore:hostnpu")
def test_a_touch_before_the_block_is_not_excused():
    kept = torch.ones(4, device="npu").to("cpu", non_blocking=True)
    kept.tolist()
    with hostnpu.expect_findings("race"):
        torch.npu.synchronize()
    assert gated() == [("race", 1)]


@pytest.mark.fresh
def test_a_kind_that_comes_after_the_limit_still_counts():
    from support import acl

    for number in range(10_000):
        acl.call("hostnpuReportFinding", 4, str(number).encode(), None)
    with pytest.warns(UserWarning, match="findings are kept"):
        torch.ones(2, device="npu").lgamma()
    assert gated()[-1] == ("fallback", 1)


@pytest.mark.fresh
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("backend", ["inductor", "eager"])
def test_tracing_adds_no_findings(backend):
    torch.compile(lambda x: x.double(), backend=backend)(torch.ones(2, device="npu"))
    assert gated() == [("chip", 1)]
    assert hostnpu.findings()[0].file != "<string>"
