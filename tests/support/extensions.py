"""Builds a user's C file against the SDK."""

import subprocess
from pathlib import Path

import hostnpu


def build_library(source, folder):
    sdk = Path(hostnpu.__file__).with_name("sdk")
    path = folder / f"{source.stem}.so"
    paths = [f"-I{sdk}/include", f"-L{sdk}/lib64", f"-Wl,-rpath,{sdk}/lib64"]
    libraries = ["-lascendcl", "-lnnopbase", "-lopapi"]
    subprocess.run(["cc", "-shared", "-fPIC", source, *paths, *libraries, "-o", path], check=True)
    return str(path)
