"""`hostnpu run` and its reports."""

import html.parser
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from hostnpu.report import page, text
from hostnpu.report.timeline import MAX_SPANS, Timeline
from support import run_python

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
    return run_python("-m", "hostnpu", "run", *arguments, check=False, **settings)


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
    return result, json.loads((folder / "r.json").read_text()), folder / "r.html"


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
    a2, inference = (line.split()[:3] for line in summary.splitlines()[-2:])
    assert (a2, inference) == (["Ascend910B3", "see", "findings"], ["Ascend310P3", "no", "exit"])


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def assert_is_a_page_of_text(source):
    parsed = Page(source)
    assert {"svg", "rect", "path", "table"} <= parsed.tags
    assert not parsed.tags & {"img", "b", "script", "link"}
    assert not parsed.attributes & {"src", "href", "onerror"}
    assert MARKUP in parsed.text
    assert "<b>my \N{SNOWMAN} script.py:5" in parsed.text


def test_page_needs_nothing_else_and_keeps_text_as_text(compared):
    assert_is_a_page_of_text(compared[2].read_text(encoding="utf-8"))


@pytest.mark.long
def test_page_in_a_browser(compared, tmp_path):
    browser = shutil.which("chromium")
    assert browser, "this test needs Chromium"
    options = "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}", "--dump-dom"
    offline = "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"
    shown = subprocess.run(
        [browser, *options, *offline, compared[2].as_uri()], capture_output=True, text=True
    )
    assert_is_a_page_of_text(shown.stdout)
    assert "<title>hostnpu: " in shown.stdout


def test_control_characters_and_undecodable_names_stay_text(compared):
    report = {**compared[1], "command": ["\x1b[2J\udcff.py"]}
    for rendered in (text.summary(report), page.render(report)):
        assert rb"\x1b[2J\udcff.py" in rendered.encode()


def test_findings_can_fail_a_module_whose_child_process_has_them(tmp_path):
    source = """\
import multiprocessing, torch
def work():
    torch.ones(2, device="npu").lgamma()
child = multiprocessing.get_context("fork").Process(target=work)
child.start()
child.join()
"""
    write(tmp_path, source, "job.py")
    options = "--fail-on-findings", "--json", tmp_path / "r.json"
    result = hostnpu_run(*options, "-m", "job", PYTHONPATH=tmp_path, RANK="1", WORLD_SIZE="2")
    assert result.returncode == 3, result.stderr
    (record,) = json.loads((tmp_path / "r.rank1.json").read_text())["runs"][0]["processes"]
    assert (record["rank"], record["complete"], record["findings"][0]["line"]) == (1, True, 3)


@pytest.mark.parametrize(("number", "complete"), [(signal.SIGINT, True), (signal.SIGTERM, False)])
def test_interrupted_script_gets_its_report(tmp_path, number, complete):
    source = """\
import time, torch
torch.ones(2, device="npu").lgamma()
time.sleep(1.5)
print("ready", flush=True)
time.sleep(100)
"""
    command = [
        sys.executable,
        "-m",
        "hostnpu",
        "run",
        "--chip=A2,A3",
        "--json",
        tmp_path / "r.json",
    ]
    with subprocess.Popen(
        [*command, write(tmp_path, source)],
        stdout=subprocess.PIPE,
        # A shell ignores SIGINT in its background jobs, and the children of those inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        os.kill(process.pid, number)
    assert process.returncode == 128 + number
    (run,) = json.loads((tmp_path / "r.json").read_text())["runs"]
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
        (["--chip", ""], "--chip is empty"),
        (["--html", "/no/such/folder/r.html"], "cannot write the report"),
        (["--json", "."], "cannot write the report"),
        (["--fail-on", "races"], "accepts race, chip"),
        (["missing.py"], "no script 'missing.py'"),
    ],
)
def test_bad_options_are_refused_before_the_script_starts(tmp_path, options, message):
    result = hostnpu_run(*options, write(tmp_path, "print('started')"))
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_timeline_is_bounded_and_loses_no_launch():
    timeline = Timeline()
    for index in range(50_000):
        slow = index == 31_000
        timeline.add(index, index + (0.9 if slow else 0.1), "slow" if slow else "fast", "aclnn")
    assert MAX_SPANS / 8 < len(timeline.spans) <= MAX_SPANS
    assert sum(span["launches"] for span in timeline.spans) == 50_000
    assert [span["name"] for span in timeline.spans].count("slow") == 1
