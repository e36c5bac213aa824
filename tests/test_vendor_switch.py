"""What `--vendor` says where the vendor's adapter cannot start. tests/clients/vendor runs it."""

import pytest
import torch

from support import run_python

SWITCHES = {
    "run": ("-m", "hostnpu", "run", "--vendor", "-m", "this"),
    "pytest": ("-m", "pytest", "--npu-vendor", "--collect-only", __file__),
}


@pytest.mark.parametrize("switch", SWITCHES)
def test_without_the_wheel(switch):
    result = run_python(*SWITCHES[switch], check=False)
    assert result.returncode in (2, 4)
    assert "is not installed" in result.stderr and "pip install torch==" in result.stderr
    assert "Traceback" not in result.stderr


def test_with_a_wheel_for_another_pytorch(tmp_path):
    (folder := tmp_path / "torch_npu-2.1.0.dist-info").mkdir()
    (folder / "METADATA").write_text("Name: torch_npu\nVersion: 2.1.0\n")
    result = run_python(*SWITCHES["run"], check=False, PYTHONPATH=str(tmp_path))
    assert (result.returncode, result.stdout) == (2, "")
    release = torch.__version__.partition("+")[0]
    assert f"torch_npu 2.1.0 does not work with PyTorch {release}" in result.stderr
