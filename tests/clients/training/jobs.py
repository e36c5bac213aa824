"""Runs programs that know nothing of hostnpu under `hostnpu run`, and judges what they learn.

pytest loads it as a plugin, before any test imports PyTorch.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

os.environ.update(
    HOSTNPU="0",  # The tests' own process computes what is expected.
    HF_HUB_OFFLINE="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    GLOO_SOCKET_IFNAME="lo",
    OMP_WAIT_POLICY="passive",  # Threads that spin make tiny operators slow on a busy machine.
    # ninja and torchrun are those of .venv, but the ranks need this environment.
    PATH=f"{Path(__file__).parents[3] / '.venv/bin'}{os.pathsep}{os.environ['PATH']}",
    PYTHON_EXEC=sys.executable,
    TORCH_EXTENSIONS_DIR=str(Path(sys.prefix, "extensions")),
)

TWO_RANKS = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
TWO_RANKS += ["--nproc-per-node=2"]

# Default mode runs whatever strict mode runs, so the short part needs only one.
MODES = [pytest.param("default", marks=pytest.mark.long), "strict"]
each_mode = pytest.mark.parametrize("mode", MODES)


def python(folder, *arguments, **variables):
    ended = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"HOME": str(folder)} | variables,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert ended.returncode == 0, ended.stdout[-3000:] + ended.stderr[-9000:]


def run(folder, mode, *command, ranks=1, **variables):
    """Returns the report's part for each rank."""
    report = folder / "report.json"
    options = ["--json", report, *(["--strict"] if mode == "strict" else [])]
    python(folder, "-m", "hostnpu", "run", *options, *command, HOSTNPU="1", **variables)
    processes = json.loads(report.read_text())["runs"][0]["processes"]
    workers = [process for process in processes if process["launches"].get("aclnn")]
    assert len(workers) == ranks
    return workers


def run_without_waits(folder, script, *arguments, launcher=(), ranks=1):
    """Runs a job whose streams never wait for each other, to show that its races would be seen."""
    broken = folder / "without_waits.py"
    broken.write_text(
        "import runpy, sys, torch\n"
        "torch.npu.Stream.wait_stream = torch.npu.Stream.wait_event = lambda *_: None\n"
        f"sys.path.insert(0, {str(Path(script).parent)!r})\n"
        f"runpy.run_path({script!r}, run_name='__main__')\n"
    )
    return run(folder, "default", *launcher, broken, *arguments, ranks=ranks)


def messages(processes, *kinds):
    findings = [finding for process in processes for finding in process["findings"]]
    return {finding["message"] for finding in findings if finding["kind"] in kinds}


def distance(actual, expected):
    """The Euclidean distance between two dictionaries of tensors."""
    assert actual.keys() == expected.keys()
    squares = [(actual[name].double() - expected[name]).square().sum() for name in expected]
    return sum(squares).sqrt().item()


def assert_learnt(actual, expected, start, *, rounded=None):
    """The weights have moved from `start` to `expected`, which the CPU reaches in float32.

    A job in a half type may be twice as far off as `rounded`, the CPU's weights in that type.
    """
    way = distance(start, expected)
    allowed = 1e-4 * way if rounded is None else 2 * distance(rounded, expected)
    assert distance(actual, expected) < allowed < way / 5
