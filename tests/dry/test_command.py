"""`hostnpu run --dry`, and the same under pytest."""

import json
import sys
import textwrap

import pytest

from hostnpu import cli
from hostnpu.report import page
from support import run_fresh, run_python

GIB = 1 << 30

# Each layer has 1 GiB of weights.
JOB = """\
import os, sys, torch, torch.distributed as dist
dist.init_process_group("hccl")
assert [os.environ[name] for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE")] == ["11", "3", "16"]
torch.npu.set_device(3)
layers = [torch.nn.Linear(2**14, 2**14, bias=False, device="npu") for _ in range(int(sys.argv[1]))]
model = torch.nn.Sequential(*layers)
optimizer = torch.optim.SGD(model.parameters(), momentum=0.9)
for _ in range(2):
    loss = model(torch.ones(8, 2**14, device="npu")).sum()
    loss.backward()
    dist.all_reduce(torch.empty(2**20, device="npu"))
    optimizer.step()
    scratch = torch.empty(2**29, device="npu")  # <b>
    print(loss.item())
    del scratch
"""


def run_job(folder, layers, *options):
    (folder / "job.py").write_text(JOB)
    files = ["--json", folder / "report.json", "--sarif", folder / "report.sarif"]
    command = ["--dry", "--ranks=16", "--rank=11", *options, *files, folder / "job.py", layers]
    done = run_python("-m", "hostnpu", "run", *command, check=False)
    return done, json.loads((folder / "report.json").read_text())


def test_the_answer_for_a_job_that_does_not_fit(tmp_path):
    done, report = run_job(tmp_path, 20, "--fail-on-findings")
    (run,) = report["runs"]
    (process,) = run["processes"]
    (fit,) = process["fits"]
    assert (done.returncode, run["status"], run["dry"], run["ranks"]) == (4, 0, True, 16)
    assert (fit["device"], fit["fits"], fit["offered"]) == (3, False, 61 * GIB)

    in_gibibytes = {
        use: round(size / GIB, 1) for use, size in fit["uses"].items() if size > GIB / 20
    }
    assert in_gibibytes == {
        "parameters": 20,
        "gradients": 20,
        "optimizer_state": 20,
        "activations": 2,
    }
    assert sum(fit["uses"].values()) == fit["allocated"] <= fit["needed"]
    assert fit["origin"]["line"] == 13
    made = {each["use"]: (each["count"], each["line"]) for each in fit["largest"][:3]}
    assert made == {"parameters": (20, 5), "gradients": (20, 10), "optimizer_state": (20, 12)}
    assert process["collectives"] == [
        {"name": "hccl::all_reduce", "calls": 2, "bytes": 8 << 20, "largest": 4 << 20}
    ]
    findings = {(each["kind"], each["line"]) for each in process["findings"]}
    assert findings == {("chip", 13), ("assumed", 14)}

    html = page.render(report)
    for text in done.stderr, html, (tmp_path / "report.sarif").read_text():
        assert "dry run" in text
    for text in done.stderr, html:
        assert "It does not fit: it needs 62." in text and "Workspace sizes are hostnpu" in text
    assert "<b>\n" not in html and "# &lt;b&gt;" in html


def test_a_job_that_fits_passes_a_gate_that_names_no_kind(tmp_path):
    done, _ = run_job(tmp_path, 2, "--fail-on-findings")
    assert done.returncode == 0, done.stderr
    assert "It fits: 8.0 GiB of 61.0 GiB reserved, 53.0 GiB to spare" in done.stderr


@pytest.mark.long
def test_strict_mode_ends_with_the_error(tmp_path):
    done, report = run_job(tmp_path, 20, "--strict")
    assert done.returncode == 1 and "OutOfMemoryError" in done.stderr
    assert report["runs"][0]["processes"][0]["fits"][0]["fits"] is False


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--ranks 8", "--ranks needs --dry"),
        ("--dry --rank 1", "--rank needs --ranks"),
        ("--dry --ranks 8 --rank 8", "--rank is 8; it must be from 0 to 7"),
        ("--dry --ranks 8 --rank -1", "--rank is -1"),
        ("--dry --ranks 0", "--ranks is 0; it must be from 1 to"),
        ("--dry --vendor", "does not go with --vendor"),
        ("--dry --numerics exact,card", "no values to compare"),
        ("--dry --baseline known.json --update-baseline", "baseline in a dry run"),
    ],
)
def test_bad_options_are_refused_before_the_script_starts(options, message, tmp_path):
    script, errors = tmp_path / "job.py", tmp_path / "errors.txt"
    script.write_text("open(__file__, 'w')")

    def command():
        with errors.open("w") as sys.stderr, pytest.raises(SystemExit, match="2"):
            cli.main(["run", *options.split(), str(script)])

    run_fresh(command)
    assert message in errors.read_text() and script.read_text()


def test_pytest_fails_each_test_that_does_not_fit(tmp_path):
    tests = """
        import os, pytest, torch
        @pytest.mark.parametrize("gibibytes", [70, 60, 65])
        def test_size(gibibytes):
            assert os.environ["WORLD_SIZE"] == "4"
            torch.ones(gibibytes << 30, dtype=torch.uint8, device="npu")
    """
    (tmp_path / "test_sizes.py").write_text(textwrap.dedent(tests))
    (tmp_path / "pytest.ini").write_text("[pytest]\nnpu_ranks = 4\n")
    done = run_python("-m", "pytest", "--npu-dry", "-q", tmp_path, check=False)
    assert "\nF.F " in f"\n{done.stdout}" and "This was a dry run" in done.stdout, done.stdout


@pytest.mark.long
def test_real_ranks_under_torchrun_each_get_an_answer(tmp_path):
    (tmp_path / "job.py").write_text(
        textwrap.dedent("""
        import torch, torch.distributed as dist
        dist.init_process_group("hccl")
        torch.npu.set_device(dist.get_rank())
        small = torch.ones(2, device="npu")
        large = torch.ones((1 + dist.get_rank()) * 2**29, device="npu")
        dist.all_reduce(small)
        dist.all_reduce(large[: 2**29])
        assert small.tolist() == [2, 2]
        dist.destroy_process_group()
        """)
    )
    report = tmp_path / "report.json"
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = ["--dry", "--json", report, *torchrun, "--nproc-per-node=2", tmp_path / "job.py"]
    run_python("-m", "hostnpu", "run", *command, GLOO_SOCKET_IFNAME="lo")
    (run,) = json.loads(report.read_text())["runs"]
    fits = {each["rank"]: each["fits"] for each in run["processes"] if each["rank"] is not None}
    assert {rank: [fit["needed"] // GIB for fit in own] for rank, own in fits.items()} == {
        0: [2],
        1: [4],
    }
