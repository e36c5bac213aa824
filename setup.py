"""Builds the SDK and the PyTorch extension with CMake, and places them in the Python package."""

import importlib.metadata
import re
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent


def project_version() -> str:
    return re.findall(r"project\(hostnpu VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]


def torch_release() -> str:
    """The installed version less its local part: the CPU and CUDA builds share one ABI."""
    return importlib.metadata.version("torch").partition("+")[0]


def program(name: str) -> str:
    """Looks beside the interpreter first, since its environment need not be activated."""
    found = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
    return found or sys.exit(f"Building hostnpu needs {name}: run `pip install {name}`.")


def packaged_eigen() -> str:
    try:
        return str(importlib.metadata.distribution("cmeel-eigen").locate_file("cmeel.prefix"))
    except importlib.metadata.PackageNotFoundError:
        return ""


def cmake(*arguments: str | Path) -> None:
    status = subprocess.call([program("cmake"), *arguments])
    if status:
        sys.exit(status)


class BuildWithCMake(build_ext):
    """A wheel builds in setuptools' tree; a checkout builds in build/, with the native tests."""

    def run(self) -> None:
        if self.inplace:
            tree, package = ROOT / "build", ROOT / "python/hostnpu"
        else:
            tree, package = Path(self.build_temp), Path(self.build_lib, "hostnpu")
        # An earlier build may have left the module for another PyTorch.
        shutil.rmtree(package / "sdk" / "libexec", ignore_errors=True)
        self.configure(tree)
        cmake("--build", tree)
        cmake("--install", tree, "--component", "sdk", "--prefix", package.resolve() / "sdk")
        cmake("--install", tree, "--component", "python", "--prefix", package.resolve())

    def configure(self, tree: Path) -> None:
        """Ninja reconfigures by itself, so this acts only when an option or PyTorch has changed."""
        options = [
            "-GNinja",
            f"-DCMAKE_MAKE_PROGRAM={program('ninja')}",
            "-DCMAKE_INSTALL_MESSAGE=NEVER",
            f"-DPython_EXECUTABLE={Path(sys.executable).absolute()}",
            f"-DHOSTNPU_FALLBACK_PREFIX={packaged_eigen()}",
            "-DHOSTNPU_TORCH=ON",
            f"-DHOSTNPU_TESTS={'ON' if self.inplace else 'OFF'}",
        ]
        record, wanted = tree / "options.txt", "\n".join([*options, torch_release()])
        if not record.exists() or record.read_text() != wanted:
            # Ninja goes by times, and conda and uv may install headers older than our objects.
            for layer in ("torch", "python"):
                shutil.rmtree(tree / "csrc" / layer, ignore_errors=True)
            cmake("--fresh", "-S", ROOT, "-B", tree, *options)
            record.write_text(wanted)


class BuildWithPathFile(build_py):
    """Adds hostnpu.pth, for which setuptools has no declaration, to the root of the wheel."""

    def run(self) -> None:
        super().run()
        editable_root = self.get_finalized_command("install").install_lib
        shutil.copy(
            ROOT / "python/hostnpu.pth", editable_root if self.editable_mode else self.build_lib
        )


setup(
    version=project_version(),
    install_requires=[f"torch=={torch_release()}", "numpy", "tomli; python_version < '3.11'"],
    ext_modules=[Extension("hostnpu._C", sources=[])],
    cmdclass={"build_ext": BuildWithCMake, "build_py": BuildWithPathFile},
    include_package_data=False,
    package_data={"hostnpu": ["py.typed", "**/*.pyi", "**/*.json", "**/*.jsonl", "**/*.tsv"]},
    options={"build": {"build_base": "build/wheel"}},
)
