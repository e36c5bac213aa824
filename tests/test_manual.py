"""The manual's links and snippets. docs/development.md says which comments are checked."""

import contextlib
import io
import os
import re
import runpy
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import hostnpu
from hostnpu._sdk import PREFIX
from hostnpu.report import project
from support import manual, run_fresh
from support.manual import PAGES, ROOT

# Their snippets are parts of the project's own files, or run its tests and benchmarks.
FOR_CONTRIBUTORS = ("adding-an-operator.md", "benchmarks.md", "development.md")
SNIPPETS = [snippet for page in PAGES for snippet in manual.snippets(page)]
FOR_USERS = [snippet for snippet in SNIPPETS if snippet.page.name not in FOR_CONTRIBUTORS]

# These install or rebuild the project, or need a second machine or the vendor's adapter.
NOT_RUN = re.compile(r"^(make|pip|cmake) |--nnodes|--vendor", re.MULTILINE)


def each(language, where=lambda code: True):
    chosen = [one for one in FOR_USERS if one.language == language and where(one.code)]
    assert chosen
    return pytest.mark.parametrize("snippet", chosen, ids=str)


def is_test(code):
    return "def test_" in code


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in manual.links(page):
        assert path.exists()
        assert not anchor or manual.anchors(path).count(anchor) == 1, f"{path}#{anchor}"


def test_every_page_is_in_the_readme_or_the_list_of_operators():
    lists = ROOT / "README.md", ROOT / "docs/operators/README.md"
    linked = {path for page in lists for path, _ in manual.links(page)}
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_every_make_target_exists():
    defined = set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    commands = [f"`{line}" for snippet in SNIPPETS for line in snippet.code.splitlines()]
    text = "\n".join([*commands, *(page.read_text(encoding="utf-8") for page in PAGES)])
    assert {"demo", "test"} <= set(re.findall(r"`make ([a-z][\w-]*)", text)) <= defined


def test_no_snippet_is_in_a_language_that_nothing_checks():
    unchecked = {"text", "yaml"}  # Messages, and a workflow for hosted CI.
    assert {one.language for one in FOR_USERS} <= {
        "python",
        "diff",
        "c",
        "cmake",
        "sh",
        "toml",
        *unchecked,
    }


@each("toml")
def test_project_settings_are_accepted(snippet, tmp_path):
    (tmp_path / "pyproject.toml").write_text(snippet.code, encoding="utf-8")
    assert project.find(tmp_path) != project.Project()


def run_script(path):
    warnings.simplefilter("ignore")
    with contextlib.redirect_stdout(io.StringIO()) as output:
        runpy.run_path(str(path), run_name="__main__")
    return output.getvalue(), {(finding.line, finding.kind) for finding in hostnpu.findings()}


def run_lines(lines, folder):
    """What the lines print, and the line and kind of each finding."""
    (folder / "snippet.py").write_text("\n".join(lines), encoding="utf-8")
    settings = dict(re.findall(r"^# (HOSTNPU_\w+)=(\S+)", lines[0]))
    return run_fresh(run_script, folder / "snippet.py", GLOO_SOCKET_IFNAME="lo", **settings)


@each("python", lambda code: not is_test(code))
def test_python_does_what_its_comments_say(snippet, tmp_path):
    lines = snippet.code.splitlines()
    output, findings = run_lines(lines, tmp_path)
    assert output.splitlines() == re.findall(r"^ *print\(.*\)  # (.*)", snippet.code, re.MULTILINE)
    stated = {
        (number, kind)
        for number, line in enumerate(lines, 1)
        for kind in re.findall(r"# An? (\w+) finding", line)
    }
    assert {found for found in findings if found in stated or found[1] != "untested"} == stated

    for needed in (line for line in lines if "# Without this" in line):
        _, findings = run_lines([line for line in lines if line != needed], tmp_path)
        assert "race" in {kind for _, kind in findings}, needed


def passes_under_pytest(code, folder):
    (folder / "pytest.ini").touch()
    (folder / "test_snippet.py").write_text(code, encoding="utf-8")
    options = [str(folder), "--strict-markers", "-p", "hostnpu.pytest_plugin"]
    return run_fresh(pytest.main, options, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1) == pytest.ExitCode.OK


@each("python", is_test)
def test_a_test_passes(snippet, tmp_path):
    assert passes_under_pytest(snippet.code, tmp_path)


@each("diff")
def test_a_test_passes_after_the_change(snippet, tmp_path):
    kept = (line[1:] for line in snippet.code.splitlines() if not line.startswith("-"))
    assert passes_under_pytest("\n".join(kept), tmp_path)


@pytest.fixture
def shell(tmp_path):
    """Runs commands in a folder with the examples, and the scripts that the manual makes up."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "mypackage").mkdir()
    (tmp_path / "mypackage/train.py").touch()
    (tmp_path / "train.py").touch()
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "SDK": str(PREFIX),
        "GLOO_SOCKET_IFNAME": "lo",
        "PET_LOCAL_ADDR": "127.0.0.1",  # torchrun's --local-addr.
    }

    def run(commands):
        result = subprocess.run(
            ["bash", "-ec", commands], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@each("c")
def test_c_compiles_and_a_program_prints_what_it_says(snippet, tmp_path, shell):
    (tmp_path / "snippet.c").write_text(snippet.code)
    shell('cc -std=c11 -Wall -Werror -I"$SDK/include" -c snippet.c')
    if "int main(" in snippet.code:
        output = shell('cc snippet.o -L"$SDK/lib64" -Wl,-rpath,"$SDK/lib64" -lascendcl; ./a.out')
        assert output.splitlines() == re.findall(r"puts\(.*\); /\* (.*) \*/", snippet.code)


@each("cmake")
def test_cmake_builds_a_program(snippet, tmp_path, shell):
    (tmp_path / "CMakeLists.txt").write_text(snippet.code)
    shell('source "$SDK/set_env.sh"; cmake -GNinja -B build; cmake --build build; build/app')


def starts_a_job(code):
    return "--nproc-per-node" in code


@each("sh", lambda code: not NOT_RUN.search(code) and not starts_a_job(code))
def test_commands_print_what_they_say(snippet, shell):
    output = map(str.strip, shell(snippet.code).splitlines())
    assert set(re.findall(r"^\./.*  # (.*)", snippet.code, re.MULTILINE)) <= set(output)


@pytest.mark.long
@each("sh", lambda code: not NOT_RUN.search(code) and starts_a_job(code))
def test_commands_that_start_a_job_succeed(snippet, shell):
    assert "step 100" in shell(snippet.code)
