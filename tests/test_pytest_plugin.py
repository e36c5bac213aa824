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
