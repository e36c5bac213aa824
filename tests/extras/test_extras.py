"""How the extras are switched on. Triton's own tests run in a process that has it on."""

import importlib.util
import os
import subprocess
from pathlib import Path

import pytest

from hostnpu import _sdk
from support import run_python

HERE = Path(__file__).parent


def test_triton_kernels():
    config = f"--config-file={os.devnull}"
    checks = HERE / "checks_triton.py"
    options = "--npu-extras=triton", "--noconftest", "-p", "no:cacheprovider"
    assert " passed" in run_python("-m", "pytest", config, *options, checks).stdout


def test_they_are_off_by_default():
    assert not any(map(importlib.util.find_spec, ["acl", "fla_npu", "npugraph_ex"]))
    assert "TRITON_INTERPRET" not in os.environ


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ("tritton", "has 'tritton', but accepts triton, vllm"),
        ("triton,vllm", "needs the package vllm"),
    ],
)
def test_a_wrong_list_stops_the_run(listed, message):
    result = run_python("-m", "hostnpu", "run", "--extras", listed, "-m", "this", check=False)
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.parametrize("listed", ["triton", " Triton, ", '"triton"', "triton triton"])
def test_the_variable_alone_is_enough(listed):
    program = "import os; print(os.environ['TRITON_INTERPRET'])"
    assert run_python("-c", program, extras=listed).stdout == "1\n"


@pytest.mark.fresh(extras="tritton")
def test_a_wrong_variable_stops_the_first_use():
    import torch

    with pytest.raises(RuntimeError, match="HOSTNPU_EXTRAS has 'tritton'"):
        torch.ones(1, device="npu")


def test_npu_smi_names_the_chip_where_build_scripts_look():
    environment = os.environ | {"HOSTNPU_CHIP": "Ascend910B4"}
    program = _sdk.prefix() / "bin/npu-smi"
    text = subprocess.run(
        [program, "info"], env=environment, capture_output=True, text=True, check=True
    ).stdout
    assert text.splitlines()[6].split()[2] == "910B4"
    assert "simulated" in text
