"""`hostnpu run` and its reports."""

import html
import json
import os
import re
import select
import signal
import subprocess
import sys

import pytest

from support import run_python

RUN = sys.executable, "-m", "hostnpu", "run"
MARKUP = "<img src=x onerror=\"document.title='hacked'\">&amp;"

SCRIPT = f"""\
import sys, torch
x = torch.ones(1024, 256, device="npu")
side = torch.npu.Stream()
with torch.npu.stream(side):
    y = x * 2  # {MARKUP}
torch.npu.synchronize()
for _ in range(3):
    x.lgamma()
torch.npu.reset_peak_memory_stats()
print(sys.argv[1:], __name__)
x.bfloat16()
"""


def hostnpu_run(*arguments, **settings):
    return run_python(*RUN[1:], *arguments, check=False, **settings)


def read(path):
    return json.loads(path.read_text())


def write(folder, source, name="script.py"):
    (folder / name).write_text(source)
    return folder / name


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """One script on two chips: the result, the JSON report and the path of the page."""
    folder = tmp_path_factory.mktemp("run")
    script = write(folder, SCRIPT, "<b>my \N{SNOWMAN} script.py")
    reports = "--json", folder / "r.json", "--html", folder / "r.html"
    result = hostnpu_run("--chip", "a2, 310p", *reports, script, "--json", "a b", memory="1G")
    return result, read(folder / "r.json"), folder / "r.html"


def test_script_gets_its_arguments_and_gives_its_status(compared):
    result, report, _ = compared
    assert result.stdout == "['--json', 'a b'] __main__\n" * 2
    assert result.returncode == 1
    statuses = {run["chip"]: run["status"] for run in report["runs"]}
    assert statuses == {"Ascend910B3": 0, "Ascend310P3": 1}


def test_report_has_findings_launches_and_memory(compared):
    run = compared[1]["runs"][0]
    (record,) = run["processes"]
    findings = {found["kind"]: found for found in record["findings"]}
    assert (findings["race"]["line"], findings["race"]["source"]) == (5, f"y = x * 2  # {MARKUP}")
    assert (findings["fallback"]["line"], findings["fallback"]["count"]) == (8, 3)
    assert record["launches"] == {"aclnn": 3, "host": 3}
    assert len(record["streams"]) == 2
    assert record["memory"][0]["peak_allocated"] == 3 * (2**20 + 512)
    assert (run["capacity"], run["card_capacity"]) == (2**30, 64 * 2**30)


def test_summary_ends_with_what_works_where(compared):
    summary = compared[0].stderr
    assert "script.py:8: x.lgamma()\n      fallback (3 times): " in summary
    assert "launches: 3 aclnn, 3 host" in summary
    assert "3.0 MiB allocated" in summary
    [ending] = re.findall(r"  ended with RuntimeError: call aclnnCast failed.*", summary)
    assert "DT_BFLOAT16" in ending
    a2, inference = (line.split()[:3] for line in summary.splitlines()[-2:])
    assert (a2, inference) == (["Ascend910B3", "see", "findings"], ["Ascend310P3", "no", "exit"])


def test_page_has_the_file_and_the_line_as_text(compared):
    source = compared[2].read_text(encoding="utf-8")
    assert html.escape(MARKUP) in source
    assert "&lt;b&gt;my \N{SNOWMAN} script.py:5" in source


def test_findings_can_fail_a_module_whose_child_processes_have_them(tmp_path):
    """Each child runs a file as some editor would save it."""
    line = "torch.ones(2, device='npu').lgamma()  # caf\xe9"
    files = {
        "bom.py": f"\r\nimport torch\r\n{line}\r\n".encode("utf-8-sig"),
        "old mac.py": f"\rimport torch\r{line}".encode(),
        "'latin'.py": f"# coding: latin-1\nimport torch\n{line}\n".encode("latin-1"),
        "\u8bad\u7ec3.py": f"# coding: gbk\nimport torch\n{line}\n".encode("gbk"),
        os.fsdecode(b"\xff.py"): f"\nimport torch\n{line}\n".encode(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    source = """\
import multiprocessing, runpy, sys, torch
for path in sys.argv[1:]:
    child = multiprocessing.get_context("fork").Process(target=runpy.run_path, args=[path])
    child.start()
    child.join()
"""
    write(tmp_path, source, "job.py")
    paths = [str(tmp_path / name) for name in files]
    options = "--fail-on-findings", "--json", tmp_path / "r.json", "--html", tmp_path / "r.html"
    result = hostnpu_run(*options, "-m", "job", *paths, PYTHONPATH=tmp_path)
    assert result.returncode == 3, result.stderr
    records = read(tmp_path / "r.json")["runs"][0]["processes"]
    assert all(record["complete"] for record in records)
    found = {(f["file"], f["line"], f["source"]) for record in records for f in record["findings"]}
    undecodable = str(tmp_path / "\N{REPLACEMENT CHARACTER}.py"), 3, ""
    assert found == {undecodable, *((path, 3, line) for path in paths[:-1])}


JOB = """\
import torch, torch.distributed as dist
dist.init_process_group("hccl")
rank = dist.get_rank()
torch.npu.set_device(rank)
total = torch.ones(4, device="npu")
work = dist.all_reduce(total, async_op=True)
if rank == 1:
    total * 2
work.wait()
dist.destroy_process_group()
"""
TORCHRUN = (
    "-m",
    "torch.distributed.run",
    "--standalone",
    "--local-addr=127.0.0.1",
    "--nproc-per-node=2",
)


def assert_only_rank_1_races(records):
    assert [(record["rank"], record["complete"]) for record in records] == [(0, True), (1, True)]
    for rank, record in enumerate(records):
        assert "hccl::all_reduce" in [operator["name"] for operator in record["operators"]]
        assert [use["device"] for use in record["memory"]] == [rank]
        assert [f["line"] for f in record["findings"] if f["kind"] == "race"] == [8] * rank


def test_under_torchrun_each_rank_writes_a_report(tmp_path):
    command = "-m", "hostnpu", "run", "--json", tmp_path / "job.json", write(tmp_path, JOB)
    result = run_python(*TORCHRUN, *command, GLOO_SOCKET_IFNAME="lo")
    reports = [read(tmp_path / f"job.rank{rank}.json") for rank in range(2)]
    assert_only_rank_1_races([one for each in reports for one in each["runs"][0]["processes"]])
    assert " rank 0:\n  findings: none" in result.stderr
    assert " rank 1:\n  findings: 1 race" in result.stderr


@pytest.mark.long
def test_around_torchrun_one_report_has_every_rank_on_every_chip(tmp_path):
    options = "--chip=A2,310P", "--fail-on=race", "--json", tmp_path / "job.json"
    result = hostnpu_run(*options, *TORCHRUN, write(tmp_path, JOB), GLOO_SOCKET_IFNAME="lo")
    assert result.returncode == 3, result.stderr
    first, second = read(tmp_path / "job.json")["runs"]
    assert_only_rank_1_races(first["processes"])
    assert_only_rank_1_races(second["processes"])


def test_one_rank_cannot_compare_chips(tmp_path):
    result = hostnpu_run("--chip=A2,A3", write(tmp_path, "print(1)"), RANK=0, WORLD_SIZE=2)
    assert (result.returncode, result.stdout) == (2, "")
    assert "--chip A2,A3 -m torch.distributed.run" in result.stderr


def test_a_signal_while_the_report_is_written_does_not_cost_it(tmp_path):
    """torchrun sends one to every rank when the first has failed. A pipe holds the writer up."""
    pipe = tmp_path / "r.json"
    os.mkfifo(pipe)
    padding = ["x" * 100_000] * 2
    command = [*RUN, "--json", pipe, "--html", tmp_path / "r.html", write(tmp_path, ""), *padding]
    with (
        open(pipe, "r+b", buffering=0) as reader,
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as process,
    ):
        reader.read(1)
        process.terminate()
        while process.poll() is None:
            if select.select([reader], [], [], 0.05)[0]:
                reader.read(2**16)
    assert process.returncode == 0
    assert (tmp_path / "r.html").read_text().endswith("</html>\n")


def test_an_ignored_signal_does_not_end_a_comparison(tmp_path):
    script = write(tmp_path, "import os, signal; os.kill(os.getppid(), signal.SIGHUP); print(1)")
    result = subprocess.run(["nohup", *RUN, "--chip=A2,A3", script], capture_output=True)
    assert (result.returncode, result.stdout) == (0, b"1\n1\n")


def test_a_script_whose_name_looks_like_an_option(tmp_path):
    write(tmp_path, "import sys; print(sys.argv[1:])", "-c.py")
    result = subprocess.run([*RUN, "--", "-c.py", "--", "-m"], cwd=tmp_path, capture_output=True)
    assert result.stdout == b"['--', '-m']\n"


def test_a_report_that_can_no_longer_be_written_costs_nothing_else(tmp_path):
    (folder := tmp_path / "out").mkdir()
    script = write(tmp_path, f"import os; os.rmdir({str(folder)!r})")
    result = hostnpu_run("--json", folder / "r.json", "--html", tmp_path / "r.html", script)
    assert result.returncode == 2
    assert "exit status 0" in result.stderr
    assert "cannot write the report" in result.stderr
    assert (tmp_path / "r.html").exists()


def test_a_report_overwrites_neither_the_script_nor_the_other_report(tmp_path):
    # With no suffix, so that it is not refused merely for looking like a script.
    script = write(tmp_path, "print('started')").rename(tmp_path / "train")
    twice = "--json", tmp_path / "r", "--html", tmp_path / "r"
    for options in ("--html", script), ("--json", tmp_path / "other.py"), twice:
        result = hostnpu_run(*options, script)
        assert (result.returncode, result.stdout) == (2, "")
        assert "would overwrite" in result.stderr
    assert script.read_text() == "print('started')"


@pytest.mark.parametrize(("number", "complete"), [(signal.SIGINT, True), (signal.SIGTERM, False)])
def test_interrupted_script_gets_its_report(tmp_path, number, complete):
    source = """\
import time, torch
torch.ones(2, device="npu").lgamma()
time.sleep(1.5)
print("ready", flush=True)
time.sleep(100)
"""
    command = [*RUN, "--chip=A2,A3", "--json", tmp_path / "r.json"]
    with subprocess.Popen(
        [*command, write(tmp_path, source)],
        stdout=subprocess.PIPE,
        # A shell ignores SIGINT in its background jobs, and the children of those inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        os.kill(process.pid, number)
    assert process.returncode == 128 + number
    (run,) = read(tmp_path / "r.json")["runs"]
    assert run["processes"][0]["complete"] == complete
    assert run["processes"][0]["launches"]["host"] == 1


def test_exit_status_of_a_script_that_uses_no_device(tmp_path):
    result = hostnpu_run("--strict", write(tmp_path, "raise SystemExit(7)"))
    assert result.returncode == 7
    assert "(strict): exit status 7\n  no device was used" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--chip", "A2,H100"], "H100"),
        (["--chip", ""], "the chip '' is not"),
        (["--html", "/no/such/folder/r.html"], "cannot write the report"),
        (["--json", "."], "cannot write the report"),
        (["--fail-on", "races", "--fail-on", "chip"], "accepts race, chip"),
        (["missing.py"], "no script 'missing.py'"),
    ],
)
def test_bad_options_are_refused_before_the_script_starts(tmp_path, options, message):
    result = hostnpu_run(*options, write(tmp_path, "print('started')"))
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
