"""`hostnpu run` with a program that has no Python."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from hostnpu._sdk import PREFIX
from support import run_python


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("native") / "my program.py"  # The name does not decide.
    source = Path(__file__).with_name("racing_client.c")
    libraries = f"-L{PREFIX}/lib64", "-lascendcl", "-lnnopbase", "-lopapi"
    subprocess.run(["cc", source, "-o", path, f"-I{PREFIX}/include", *libraries], check=True)
    return path


def run(folder, *arguments):
    """Returns how it ended, and the report's processes."""
    report = folder / "report.json"
    ended = run_python("-m", "hostnpu", "run", "--json", report, *arguments, check=False)
    return ended, [
        each for run in json.loads(report.read_text())["runs"] for each in run["processes"]
    ]


def test_a_clean_program_passes_the_gate_on_each_chip(program, tmp_path):
    page = tmp_path / "report.html"
    options = "--fail-on-findings", "--chip", "310P,A2", "--html", page
    ended, processes = run(tmp_path, *options, "--", program, "ordered")
    assert ended.returncode == 0
    assert [each["settings"]["chip"] for each in processes] == ["Ascend310P3", "Ascend910B3"]
    assert [each["memory"][0]["peak_allocated"] for each in processes] == [
        2**20 + 32
    ] * 2  # Padded.
    assert [sum(each["launches"].values()) for each in processes] == [2, 2]
    assert "aclnnInplaceZero" in page.read_text()


@pytest.mark.parametrize(
    ("options", "ending", "status"),
    [
        ([], "", 0),
        (["--fail-on", "race"], "", 3),
        (["--fail-on", "chip"], "", 0),
        (["--strict"], "", 7),
        ([], "crash", 128 + signal.SIGABRT),
    ],
)
def test_a_race_is_reported_however_it_ends(program, tmp_path, options, ending, status):
    ended, (process,) = run(tmp_path, *options, "--", program, ending)
    assert ended.returncode == status
    assert [each["kind"] for each in process["findings"]] == ["race"]


def test_an_excused_race_passes(program, tmp_path):
    options = "--strict", "--fail-on-findings", "--excuse", "race:InplaceZero"
    ended, (process,) = run(tmp_path, *options, "--", program)
    assert (ended.returncode, process["findings"]) == (0, [])


def test_a_program_that_may_not_be_executed(program, tmp_path):
    (copy := tmp_path / "copy").write_bytes(program.read_bytes())
    ended = run_python("-m", "hostnpu", "run", "--", copy, check=False)
    assert ended.returncode == 2
    assert "may not be executed" in ended.stderr
