"""A user's virtual environment, on a machine that has a compiler and nothing else of ours."""

import os
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

HIDDEN_PROGRAMS = re.compile(r"nvcc|cmake|ninja|hostnpu|(pip|python)[\d.]*")
HIDDEN_VARIABLES = ("CUDA", "HOSTNPU", "PYTHON", "LD_LIBRARY_PATH", "CMAKE_PREFIX_PATH", "EIGEN")


def bare_machine(folder):
    """The variables of a machine with no CUDA toolkit, CMake or Eigen, whatever this one has."""
    programs = folder / "bin"
    programs.mkdir()
    for entry in filter(os.path.isdir, os.get_exec_path()):
        for program in Path(entry).absolute().iterdir():
            link = programs / program.name
            if not HIDDEN_PROGRAMS.fullmatch(program.name) and not link.is_symlink():
                link.symlink_to(program)
    toolchain = folder / "toolchain.cmake"
    toolchain.write_text("set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local /opt)\n")
    kept = {key: os.environ[key] for key in os.environ if not key.startswith(HIDDEN_VARIABLES)}
    return kept | {"PATH": str(programs), "CMAKE_TOOLCHAIN_FILE": str(toolchain)}


class Environment:
    def __init__(self, folder, variables):
        venv.create(folder, symlinks=True, with_pip=True)
        self.folder = folder
        self.packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
        self.variables = variables | {"PATH": f"{folder / 'bin'}:{variables['PATH']}"}
        # Before Python 3.12 there is one, too old for PyTorch, that would hide a borrowed one.
        self.run("pip", "uninstall", "--yes", "setuptools")

    def borrow(self, packages):
        """Makes a folder's packages count as installed, which spares a copy of PyTorch."""
        (self.packages / "borrowed.pth").write_text(f"{packages}\n")

    def run(self, *command, cwd=None, check=True, **variables):
        result = subprocess.run(
            list(map(str, command)),
            cwd=cwd or self.folder,
            env=self.variables | variables,
            capture_output=True,
            text=True,
        )
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result

    def shell(self, script, **options):
        return self.run("bash", "-e", "-c", script, **options)

    def python(self, code, **options):
        return self.run("python", "-c", code, **options)

    def files(self):
        """Every path, with a file's bytes. Other packages' bytecode comes and goes as they run."""
        return {
            path: path.read_bytes() if path.is_file() else None
            for path in self.folder.rglob("*")
            if "__pycache__" not in path.parts or "hostnpu" in str(path.relative_to(self.folder))
        }


def download_pytorch(release, folder):
    """Installs a release into `folder`, unless an earlier run has."""
    if not folder.exists():
        partial = folder.with_name(f"{folder.name}.partial")
        options = ["--quiet", "--no-compile", "--upgrade", "--target", partial]
        command = [sys.executable, "-m", "pip", "install", *options, f"torch=={release}", "numpy"]
        subprocess.run(command, check=True)
        partial.rename(folder)
    return folder
