"""The plugin, in suites of its users."""

from support import run_python

SUITE = """\
import pytest, torch

def fall_back():
    torch.ones(2, device="npu").lgamma()

@pytest.mark.npu_allow_findings
def test_settings_are_in_force():
    assert torch.npu.get_device_name() == "Ascend310P3"
    with pytest.raises(RuntimeError):
        torch.empty(1, 2, 3, 4, device="npu", memory_format=torch.channels_last)

@pytest.mark.parametrize("turn", range(2))
def test_finding(turn):
    fall_back()

@pytest.mark.npu_allow_findings
def test_allowed():
    fall_back()

@pytest.mark.npu_fail_on_findings("race")
def test_other_kind():
    fall_back()

@pytest.mark.npu_chips("A2", "310p")
def test_family():
    pass

@pytest.mark.npu_chips("310P3")
def test_soc_as_npu_smi_prints_it():
    pass

@pytest.mark.npu_fail_on_findings("races")
def test_unknown_kind():
    pass

@pytest.mark.npu_chips("Ascend310P1", "310P5", "910B", 950)
def test_other_chips():
    pass

@pytest.mark.npu_chips("310P", "H100")
def test_unknown_chip():
    pass
"""


def run_suite(folder, source, *options, ini=""):
    (folder / "test_suite.py").write_text(source)
    (folder / "pytest.ini").write_text(f"[pytest]\n{ini}")
    return run_python("-m", "pytest", folder, "-v", "--strict-markers", *options, check=False)


def test_options_markers_and_summary(tmp_path):
    (tmp_path / "conftest.py").write_text("import torch; torch.npu.init()")
    options = "--npu-strict", "--npu-fail-on-findings"
    output = run_suite(tmp_path, SUITE, *options, ini='npu_chip = "310P"').stdout
    lines = [line.partition("::")[2].split() for line in output.splitlines() if line.endswith("%]")]
    assert {name: outcome for name, outcome, *_ in lines} == {
        "test_settings_are_in_force": "PASSED",
        "test_finding[0]": "FAILED",
        "test_finding[1]": "FAILED",
        "test_allowed": "PASSED",
        "test_other_kind": "PASSED",
        "test_family": "PASSED",
        "test_soc_as_npu_smi_prints_it": "PASSED",
        "test_unknown_kind": "ERROR",
        "test_other_chips": "SKIPPED",
        "test_unknown_chip": "ERROR",
    }
    summary = output.partition("hostnpu findings on Ascend310P3")[2]
    assert 'test_suite.py:4: torch.ones(2, device="npu").lgamma()\n  fallback (4 times)' in summary


def test_suite_without_the_device_is_left_alone(tmp_path):
    source = "import sys\ndef test_plain(): assert 'torch' not in sys.modules"
    result = run_suite(tmp_path, source)
    assert result.returncode == 0, result.stdout
    assert "findings" not in result.stdout


def test_unknown_chip_stops_the_run(tmp_path):
    result = run_suite(tmp_path, "def test_plain(): pass", "--npu-chip=H100")
    assert result.returncode == 4
    assert "H100" in result.stderr


BLAME = """\
import pytest, torch, hostnpu

def race():
    x = torch.ones(4, device="npu")
    with torch.npu.stream(torch.npu.Stream()):
        x * 2

@pytest.fixture(autouse=True)
def clear():
    yield
    hostnpu.clear_findings()

@pytest.mark.parametrize("turn", range(2))
def test_guilty_and_cleared(turn):
    torch.ones(2, device="npu").lgamma()
    hostnpu.clear_findings()

@pytest.mark.npu_allow_findings("fallback")
def test_guilty_of_another_kind():
    race()

def test_innocent_heir_of_the_memory():
    torch.zeros(4, device="npu")

def test_guilty_and_skipped():
    race()
    pytest.skip()

@pytest.mark.xfail
def test_guilty_and_expected_to_fail():
    race()

def test_innocent_on_purpose():
    with hostnpu.expect_findings("race"):
        race()
"""


def test_only_the_guilty_fail(tmp_path):
    output = run_suite(tmp_path, BLAME, "--npu-fail-on-findings").stdout
    verdicts = [line for line in output.splitlines() if "%]" in line]
    assert len(verdicts) == 7
    assert all(("FAILED" if "::test_guilty" in line else "PASSED") in line for line in verdicts), (
        output
    )


LATE = """\
import torch

def test_touches():
    torch.ones(4, device="npu").to("cpu", non_blocking=True).tolist()

def test_next():
    torch.npu.synchronize()
"""


def test_a_late_error_of_strict_mode_fails_its_own_test(tmp_path):
    output = run_suite(tmp_path, LATE, "--npu-strict").stdout
    assert "test_touches FAILED" in output
    assert "test_next PASSED" in output


def test_what_no_test_can_be_blamed_for_fails_the_session(tmp_path):
    source = """\
import os, torch
os.environ.update(HOSTNPU_CHIP="A2", HOSTNPU_STRICT="0")
torch.ones(2, device="npu").lgamma()
def test_nothing(): pass
"""
    options = "--npu-fail-on-findings", "--npu-strict", "--npu-chip=Ascend310P"
    result = run_suite(tmp_path, source, *options)
    assert result.returncode == 1
    for complaint in ("outside any test: 1 fallback", "HOSTNPU_STRICT", "not on Ascend310P"):
        assert complaint in result.stdout


def test_a_gate_without_the_checker_fails(tmp_path):
    (tmp_path / "conftest.py").write_text("import os; os.environ['HOSTNPU_CHECK'] = '0'")
    result = run_suite(tmp_path, LATE, "--npu-fail-on-findings")
    assert result.returncode == 1
    assert "HOSTNPU_CHECK=0" in result.stdout
