"""Installs hostnpu in each way that a user can, outside the checkout: `make test-install`."""

import importlib.metadata
import re
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from environment import Environment, bare_machine, download_pytorch

from support import manual
from support.manual import ROOT

pytestmark = pytest.mark.install

RELEASE = importlib.metadata.version("torch").partition("+")[0]
OTHER_RELEASE = "2.11.0" if RELEASE == "2.10.0" else "2.10.0"

WHO_ANSWERS = """
import importlib.metadata, torch, torch_npu
print(importlib.metadata.version("torch_npu"), torch._C._get_privateuse1_backend_name())
print(torch.npu.get_device_name())
"""
VENDOR_PROJECT = """
[project]
name = "torch_npu"
version = "9.9"
entry-points."torch.backends".torch_npu = "torch_npu:autoload"
"""
VENDOR_MODULE = """
import types, torch
torch.utils.rename_privateuse1_backend("npu")
torch._register_device_module("npu", types.SimpleNamespace(get_device_name=lambda: "a card"))
def autoload(): pass
"""


def snippet(page, containing):
    return next(one.code for one in manual.snippets(ROOT / page) if containing in one.code)


def readme_commands():
    """For someone who has PyTorch, and for someone who has not. Each ends in the source, `.`."""
    return [text.strip() for text in snippet("README.md", "--no-build-isolation").split("\n\n")]


def check_examples(user):
    example = snippet("README.md", "hostnpu.trace()")
    promised = re.findall(r"^print\(.*\)  # (.*)$", example, re.MULTILINE)
    assert len(promised) > 1
    assert user.python(example).stdout.splitlines() == promised

    assert Path(user.run("hostnpu", "prefix").stdout.strip()).is_relative_to(user.folder)
    work = user.folder.with_name("work")
    shutil.copytree(ROOT / "examples/c", work / "examples/c")
    output = user.shell(snippet("docs/c-sdk.md", "cc examples/c/cast.c"), cwd=work).stdout
    assert output.split() == ["1", "-2", "0", "2147483647"]


def pytorch(release):
    return download_pytorch(release, ROOT / "build/pytorch" / release)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    return bare_machine(tmp_path_factory.mktemp("machine"))


@pytest.fixture
def user(tmp_path, machine):
    yield Environment(tmp_path / "venv", machine)
    shutil.rmtree(tmp_path / "venv")  # It may hold gigabytes of PyTorch.


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, with its uncommitted changes, as a repository of one commit."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", f"--git-dir={folder}/.git", "-c", "user.name=test", "-c", "user.email="]
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    subprocess.run([*git, f"--work-tree={ROOT}", "add", "--all"], cwd=ROOT, check=True)
    subprocess.run([*git, "commit", "--quiet", "--message=Snapshot"], cwd=folder, check=True)
    subprocess.run([*git, "reset", "--quiet", "--hard"], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def builder(tmp_path_factory, machine):
    environment = Environment(tmp_path_factory.mktemp("builder"), machine)
    environment.borrow(pytorch(RELEASE))
    environment.run("pip", "install", "build", "setuptools>=77", "cmake", "ninja", "cmeel-eigen")
    return environment


def build(builder, repository, kind):
    builder.run("python", "-m", "build", "--no-isolation", f"--{kind}", cwd=repository)
    [product] = (repository / "dist").glob({"wheel": "*.whl", "sdist": "*.tar.gz"}[kind])
    return product


@pytest.fixture(scope="module")
def wheel(builder, repository):
    return build(builder, repository, "wheel")


@pytest.fixture(scope="module")
def sdist(builder, repository):
    return build(builder, repository, "sdist")


@pytest.fixture(scope="module")
def vendor_wheel(builder, tmp_path_factory):
    """A mock of the real torch_npu, which takes PyTorch's one outside backend as that does."""
    folder = tmp_path_factory.mktemp("vendor")
    (folder / "pyproject.toml").write_text(VENDOR_PROJECT)
    (folder / "torch_npu").mkdir()
    (folder / "torch_npu/__init__.py").write_text(VENDOR_MODULE)
    return build(builder, folder, "wheel")


def test_the_build_needs_neither_nvcc_nor_a_system_eigen(builder, repository, wheel):
    assert builder.shell("command -v nvcc", check=False).returncode == 1
    [cache] = repository.glob("build/**/CMakeCache.txt")
    [eigen] = re.findall(r"^Eigen3_DIR:PATH=(.*)$", cache.read_text(), re.MULTILINE)
    assert Path(eigen).is_relative_to(builder.packages)


def test_the_wheel_holds_every_source_file_under_our_own_names(builder, repository, wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        [metadata] = (archive.read(name).decode() for name in names if name.endswith("/METADATA"))
    assert f"Requires-Dist: torch=={RELEASE}\n" in metadata
    assert all(name.startswith("hostnpu") for name in names)
    sources = builder.run("git", "ls-files", cwd=repository / "python").stdout.splitlines()
    assert set(sources) - names == set()


def test_the_sdist_holds_the_project_and_leaves_the_release_open(builder, repository, sdist):
    with tarfile.open(sdist) as archive:
        members = {member.name.partition("/")[2]: member for member in archive}
        assert b"Dynamic: requires-dist\n" in archive.extractfile(members["PKG-INFO"]).read()
    sources = builder.run("git", "ls-files", cwd=repository).stdout.splitlines()
    assert set(sources) - set(members) == {".ci/run", ".gitignore"}


def test_a_wheel_installs_runs_and_leaves_nothing_behind(user, wheel):
    user.borrow(pytorch(RELEASE))
    before = user.files()
    user.run("pip", "install", "--no-index", wheel)
    check_examples(user)
    assert user.python(WHO_ANSWERS).stdout == f"{RELEASE} npu\nAscend910B3\n"
    user.run("pip", "uninstall", "--yes", "hostnpu")
    assert user.files() == before
    assert user.python("import torch; assert not hasattr(torch, 'npu')").stderr == ""


def test_an_sdist_builds_against_the_users_pytorch(user, sdist):
    user.borrow(pytorch(RELEASE))
    user.shell(f"{readme_commands()[0].removesuffix('.')}'{sdist}'")
    assert not (user.packages / "torch").exists()
    check_examples(user)


def test_a_git_url_brings_its_own_pytorch(user, repository):
    user.shell(f"{readme_commands()[1].removesuffix('.')}'git+{repository.as_uri()}'")
    check_examples(user)


@pytest.mark.parametrize("vendor_first", [True, False])
def test_a_real_torch_npu_is_left_in_charge(user, wheel, vendor_wheel, vendor_first):
    user.borrow(pytorch(RELEASE))
    for package in (vendor_wheel, wheel) if vendor_first else (wheel, vendor_wheel):
        user.run("pip", "install", "--no-index", package)
    answer = user.python(WHO_ANSWERS)
    assert (answer.stdout, answer.stderr) == ("9.9 npu\na card\n", "")

    user.run("pip", "uninstall", "--yes", "torch_npu")
    assert user.python(WHO_ANSWERS).stdout == f"{RELEASE} npu\nAscend910B3\n"

    user.run("pip", "install", "--no-index", vendor_wheel)
    user.run("pip", "uninstall", "--yes", "hostnpu")
    assert (user.packages / "torch_npu/__init__.py").read_text() == VENDOR_MODULE
    assert user.python(WHO_ANSWERS).stdout == "9.9 npu\na card\n"


def test_another_pytorch_gets_advice_and_still_imports(user, wheel):
    user.borrow(pytorch(OTHER_RELEASE))
    refusal = user.run("pip", "install", "--no-index", wheel, check=False)
    assert refusal.returncode != 0
    assert f"torch=={RELEASE}" in refusal.stderr

    user.run("pip", "install", "--no-deps", wheel)
    advice = rf"built for PyTorch {RELEASE}\S*, but {OTHER_RELEASE}\S* is .*--no-build-isolation"
    code = "import torch; print(torch.ones(2).sum().item(), hasattr(torch, 'npu'))"
    result = user.python(code, PYTHONWARNINGS="error")
    assert result.stdout == "2.0 False\n"
    assert re.search(advice, result.stderr)
    for code in ("import torch_npu", "import hostnpu; hostnpu.findings()"):
        last_line = user.python(code, check=False).stderr.splitlines()[-1]
        assert re.match(f"ImportError: .*{advice}", last_line)
