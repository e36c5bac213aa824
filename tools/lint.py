"""Runs every linter on the whole project, or on the files and folders given."""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import chip_names, layers

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
GCC_ONLY = re.compile(r" -mstringop-strategy=\S+")
CHECKED = ("benchmarks", "csrc", "examples", "python", "tests", "tools", "setup.py")
INSTALLED_SDK = ROOT / "python/hostnpu/sdk"


def files_under(paths: list[Path], *suffixes: str) -> list[Path]:
    found = (file for path in paths for file in [path, *path.rglob("*")])
    return sorted(f for f in found if f.suffix in suffixes and not f.is_relative_to(INSTALLED_SDK))


def run(program: str, *arguments: str | Path) -> bool:
    """Prints the output in one piece, and only on failure."""
    result = subprocess.run(
        [Path(sys.executable).with_name(program), *arguments],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if result.returncode:
        print(result.stdout, flush=True)
    return result.returncode == 0


def check_rule(
    violations: Callable[[Path, Iterable[Path]], Iterator[str]], files: list[Path], *folders: str
) -> bool:
    within = (file for file in files if any(file.is_relative_to(ROOT / each) for each in folders))
    found = list(violations(ROOT / "csrc", within))
    for violation in found:
        print(violation)
    return not found


def unity_members(source: Path) -> list[str]:
    if source.parent.name != "Unity":
        return [str(source)]
    return re.findall(r'#include "(.+)"', source.read_text())


def write_tidy_database(sources: list[Path]) -> Path:
    """One command per source: the kernels have one per ISA, of which AVX2 has most code."""
    built = json.loads((BUILD / "compile_commands.json").read_text())
    built.sort(key=lambda entry: "-mavx2" in entry["command"] and "avx512" not in entry["command"])
    commands = {
        Path(file): {
            **entry,
            "file": file,
            "command": GCC_ONLY.sub("", entry["command"]).replace(entry["file"], file),
        }
        for entry in built
        for file in unity_members(Path(entry["file"]))
    }
    for source in set(sources) - set(commands):
        # Examples and test clients are built against the installed SDK, as a user's program is.
        compiler = "cc -std=c11" if source.suffix == ".c" else "c++ -std=c++20"
        command = f"{compiler} -isystem '{INSTALLED_SDK}/include' -c '{source}'"
        commands[source] = {"directory": str(ROOT), "file": str(source), "command": command}
    folder = BUILD / "tidy"
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(list(commands.values())))
    return folder


def tidy(files: list[Path]) -> bool:
    """A header is checked through the sources that include it."""
    sources = [file for file in files if file.suffix != ".h"]
    options = (
        f"-p={write_tidy_database(sources)}",
        f"--header-filter=^{re.escape(str(ROOT))}/(csrc|tests|examples|benchmarks)/",
        "--extra-arg=-Wno-unknown-warning-option",
        "--quiet",
    )
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(lambda source: run("clang-tidy", *options, source), sources)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--fix", action="store_true", help="only format, and apply safe fixes")
    arguments = parser.parse_args()
    if missing := [str(path) for path in arguments.paths if not path.exists()]:
        parser.error(f"no such file: {', '.join(missing)}")
    paths = [path.resolve() for path in arguments.paths] or [ROOT / name for name in CHECKED]
    python, native = files_under(paths, ".py", ".pyi"), files_under(paths, ".c", ".cpp", ".h")

    if arguments.fix:
        checks = {
            "ruff": (python, lambda: run("ruff", "check", "--fix-only", *python)),
            "ruff format": (python, lambda: run("ruff", "format", *python)),
            "clang-format": (native, lambda: run("clang-format", "-i", *native)),
        }
    else:
        checks = {
            "ruff": (python, lambda: run("ruff", "check", *python)),
            "ruff format": (python, lambda: run("ruff", "format", "--diff", *python)),
            "mypy": (python, lambda: run("mypy")),
            "layers": (native, lambda: check_rule(layers.violations, native, "csrc")),
            "chip names": (
                native + python,
                lambda: check_rule(chip_names.violations, native + python, "csrc", "python"),
            ),
            "clang-format": (native, lambda: run("clang-format", "--dry-run", "-Werror", *native)),
            "clang-tidy": (native, lambda: tidy(native)),
        }
    failed = False
    for name, (files, check) in checks.items():
        if files:
            passed = check()
            failed |= not passed
            print(f"{name}: {'ok' if passed else 'FAILED'}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
