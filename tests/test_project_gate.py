"""Both lines of a finding, pyproject.toml, baselines and SARIF."""

import json
import pickle
import runpy
import shutil

import pytest
import torch

import hostnpu
from hostnpu.report import project, sarif
from hostnpu.report.baseline import Baseline, entry_of
from support import run_python

LIBRARY = """import torch
def fall_back(x):
    return x.lgamma()
def widen(x):
    return x.double()
def call(function, x):
    return function(x)
class Square(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x * x)
    backward = staticmethod(lambda ctx, grad: grad.lgamma())
def both(x):
    x.lgamma()
    x.lgamma()
"""


def install(folder, *names):
    for name in names:
        (folder / "site-packages" / name).mkdir(parents=True)
        (folder / "site-packages" / name / "__init__.py").write_text(LIBRARY)
    return folder / "site-packages"


@pytest.mark.usefixtures("no_earlier_work")
def test_a_finding_names_both_lines(tmp_path):
    file = str(install(tmp_path, "trainer") / "trainer/__init__.py")
    library = runpy.run_path(file)
    x = torch.ones(2, device="npu", requires_grad=True)
    library["both"](x)
    library["call"](lambda x: x.lgamma(), x)
    library["Square"].apply(x).sum().backward()
    found = hostnpu.findings()
    first = found[0].line
    assert [(f.file, f.line - first, f.library_file, f.library_line) for f in found] == [
        (__file__, 0, file, 12),
        (__file__, 0, file, 13),
        (__file__, 1, None, None),
        (__file__, 2, file, 10),
    ]
    kind, _, _, _, count = copy = pickle.loads(pickle.dumps(found[0]))
    assert (kind, count, copy.library_line) == ("fallback", 1, 12)
    assert str(copy).startswith(f"{__file__}:{first} via {file}:12: fallback: ")


SETTINGS = """[tool.hostnpu]
fail-on = ["chip", "fallback"]
baseline = "known.json"
excuse = [
  { package = "trainer", reason = "Harmless" },
  { kind = "fallback", place = "train.py:1" },
  { kind = "fallback", place = "rain.py" },
  { kind = "fallback", place = "train.py:5" },
]
"""
SCRIPT = """import torch, trainer, trainer2
x = torch.ones(2, device="npu")
trainer.widen(x)
trainer2.fall_back(x)
x.digamma()
x.long().argsort()
optimizer = torch.optim.SGD([x.requires_grad_()])
for _ in range(3):
    optimizer.step(); x.sum().item()

x.i0()
"""


def run(folder, *arguments):
    return run_python(
        "-m", *arguments, cwd=folder, check=False, PYTHONPATH=folder / "site-packages"
    )


def test_a_baseline_survives_moved_lines_and_another_checkout(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second [1]"
    install(first, "trainer", "trainer2")
    (first / "pyproject.toml").write_text(SETTINGS)
    (first / "train.py").write_text(SCRIPT)
    result = run(first, "hostnpu", "run", "--update-baseline", "train.py")
    assert result.returncode == 0, result.stderr
    entries = json.loads((first / "known.json").read_text())["findings"]
    assert [(each["source"], each["library"]) for each in entries] == [
        ("trainer2.fall_back(x)", "trainer2/__init__.py"),
        ("x.i0()", ""),
        ("x.long().argsort()", ""),
    ]

    shutil.move(first, second)
    (second / "train.py").write_text("\n" * 20 + SCRIPT)
    result = run(second, "hostnpu", "run", "--json=r.json", "--sarif=r.sarif", "train.py")
    assert result.returncode == 3, result.stderr
    assert "findings: 1 fallback, and 3 in the baseline" in result.stderr
    (new,) = json.loads((second / "r.sarif").read_text())["runs"][0]["results"]
    assert new["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "train.py"},
        "region": {"startLine": 25},
    }
    (record,) = json.loads((second / "r.json").read_text())["runs"][0]["processes"]
    assert [each["known"] for each in record["findings"]] == [True, False, True, True]
    assert record["findings"][0]["library"]["source"] == "return x.lgamma()"
    waits = {wait["line"]: wait["count"] for wait in record["waits"]}
    assert waits == {29: 3, 24: 1, 25: 1, 31: 1}  # A fallback waits too.
    assert record["steps"]["count"] == len(record["steps"]["times"]) == 3


@pytest.mark.long
@pytest.mark.parametrize(("option", "status"), [("--fail-on-findings", 0), ("--fail-on=slow", 3)])
def test_slow_fails_only_where_it_is_named(tmp_path, option, status):
    (tmp_path / "train.py").write_text("import torch\ntorch.arange(3, device='npu').argsort()")
    result = run(tmp_path, "hostnpu", "run", option, "train.py")
    assert (result.returncode, "findings: 1 slow" in result.stderr) == (status, True)


@pytest.mark.long
def test_a_failed_program_leaves_the_baseline_alone(tmp_path):
    (tmp_path / "train.py").write_text("raise SystemExit(5)")
    result = run(tmp_path, "hostnpu", "run", "--baseline=b.json", "--update-baseline", "train.py")
    assert (result.returncode, (tmp_path / "b.json").exists()) == (5, False)


SUITE = """import pytest, torch, trainer, trainer2
x = torch.ones(2, device="npu")
def test_excused(): trainer.widen(x)
@pytest.mark.parametrize("turn", range(4))
def test_known(turn): trainer2.fall_back(x)
"""
LATER = """
def test_slow(): x.long().argsort()
@pytest.mark.npu_fail_on_findings
def test_slow_under_a_marker(): x.long().argsort()
@pytest.mark.parametrize("turn", range(4))
def test_new(turn): x.digamma()
"""


@pytest.mark.long
@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_pytest_shares_the_settings(tmp_path, workers):
    install(tmp_path, "trainer", "trainer2")
    (tmp_path / "pyproject.toml").write_text(SETTINGS)
    (tmp_path / "test_it.py").write_text(SUITE)
    result = run(tmp_path, "pytest", workers, "--npu-update-baseline")
    assert result.returncode == 0, result.stdout
    assert len(json.loads((tmp_path / "known.json").read_text())["findings"]) == 1
    (tmp_path / "test_it.py").write_text("\n" + SUITE + LATER)
    result = run(tmp_path, "pytest", workers, "--npu-sarif=r.sarif")
    assert "4 failed, 7 passed" in result.stdout
    results = json.loads((tmp_path / "r.sarif").read_text())["runs"][0]["results"]
    counts = [(each["ruleId"], each["occurrenceCount"]) for each in results]
    assert counts == [("fallback", 4), ("slow", 1), ("slow", 1)]
    assert "1 failed, 10 passed" in run(tmp_path, "pytest", workers, "--npu-fail-on=slow").stdout


def test_settings_as_people_type_them(tmp_path):
    text = "\ufeff[tool.hostnpu]\r\nfail_on = \"Race, chip\"\r\nbaseline = 'ci\\b.json'\r\n"
    text += 'excuse = ["untested", "race: Memcpy", {kind = ["chip", "slow"], place = "./a/b.py"}]'
    (tmp_path / "pyproject.toml").write_bytes(text.encode())
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/pyproject.toml").write_text("[project")
    assert project.find(tmp_path / "inner") == (
        {"race", "chip"},
        ["untested", "race:Memcpy", "chip:place=a/b.py", "slow:place=a/b.py"],
        tmp_path / "ci/b.json",
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("failon = []", "has the key 'failon', but accepts fail-on"),
        ('fail-on = ["races"]', "has 'races', but accepts race"),
        ("fail-on = true", "fail-on has True"),
        ('excuse = ["rase:x"]', "has 'rase'"),
        ('excuse = ["race:"]', "not empty"),
        ('excuse = [{pakage = "x"}]', "has the key 'pakage'"),
        ('excuse = [{reason = "x"}]', "must have a kind"),
        ('excuse = [{package = "x", place = "y"}]', "or one of"),
        ('excuse = [{message = "a, race"}]', "has a comma"),
        ('excuse = [{place = "src/*.py"}]', "takes no pattern"),
        ("excuse = [", "Invalid"),
    ],
)
def test_bad_settings(tmp_path, line, message):
    (tmp_path / "pyproject.toml").write_text(f"[tool.hostnpu]\n{line}")
    with pytest.raises(ValueError, match=f"pyproject.toml: .*{message}"):
        project.find(tmp_path)


ENTRY = {"file": "a.py", "source": "", "kind": "chip", "library": "", "message": ""}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"version": 1, "findings": [], "runs": []}, "has the key 'runs'"),
        ({"version": 2, "findings": []}, "version is 2"),
        ({"version": 1, "findings": [ENTRY, {**ENTRY, "kind": "ship"}]}, "finding 2 has 'ship'"),
        ({"version": 1, "findings": [{**ENTRY, "line": 3}]}, "has the key 'line'"),
        ({"version": 1, "findings": [{**ENTRY, "file": []}]}, "must be a string"),
        ({"version": 1}, "lacks the key 'findings'"),
        ([], "must be a table"),
    ],
)
def test_a_bad_baseline_is_refused_even_for_an_update(tmp_path, content, message):
    (tmp_path / "b.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=f"b.json.*{message}"):
        Baseline(tmp_path / "b.json", updates=True)


@pytest.mark.usefixtures("no_earlier_work")
@pytest.mark.filterwarnings("ignore:hostnpu")
def test_a_race_keeps_its_entry_when_its_lines_sizes_and_streams_change(tmp_path):
    entries = []
    for size, folder in enumerate([tmp_path / "one", tmp_path / "an (other) one"], 1):
        folder.mkdir()
        source = f"import torch\nx = torch.ones({size}, device='npu')\n"
        source += "with torch.npu.stream(torch.npu.Stream()):\n    x * 2\ntorch.npu.synchronize()"
        (folder / "a.py").write_text("\n" * size + source)
        hostnpu.clear_findings()
        runpy.run_path(str(folder / "a.py"))
        (race,) = hostnpu.findings()
        assert str(folder) in race.message
        entries.append(entry_of(hostnpu.report.model.describe(race), folder))
    assert entries[0] == entries[1]


def test_names_and_messages_stay_text_in_sarif(tmp_path):
    place = {"file": str(tmp_path / "a b#?%\udcff.py"), "line": 2, "source": ""}
    library = {"file": "/v/site-packages/lib/x.py", "line": 7, "source": ""}
    finding = {"kind": "race", "message": "[a](b) {0}\x1b", "count": 1, "library": library, **place}
    lineless = {"kind": "chip", "message": "", "count": 1, "file": None, "line": None, "source": ""}
    rendered = sarif.render([lineless, finding, finding], tmp_path, str(tmp_path / "main.py"))
    race, chip = json.loads(rendered)["runs"][0]["results"]
    assert race["message"]["text"] == r"\[a\](b) {{0}}\\x1b (via lib/x.py:7)"
    places = *race["locations"], *race["relatedLocations"], *chip["locations"]
    uris = [each["physicalLocation"]["artifactLocation"]["uri"] for each in places]
    assert uris == ["a%20b%23%3F%25%FF.py", "file:///v/site-packages/lib/x.py", "main.py"]
    assert race["occurrenceCount"] == 2
