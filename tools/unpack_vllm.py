"""Installs the Python parts of vLLM and its Ascend plugin into the running environment.

    python -m tools.unpack_vllm vllm==0.23.0 vllm-ascend==0.23.0

The two pin different versions of PyTorch, so pip would refuse them. Their compiled parts need a GPU
or a card. The plugin also has files under the CANN Open Software License, which forbids this use.
"""

import fnmatch
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

LEFT_OUT = ("*.so", "*.cubin", "*/_cann_ops_custom/*", "*/packaged_attention.py")


def unpack(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        wanted = [
            name
            for name in archive.namelist()
            if not any(fnmatch.fnmatch(name, pattern) for pattern in LEFT_OUT)
        ]
        archive.extractall(sysconfig.get_path("purelib"), wanted)


def main(packages: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        download = ["download", "--no-deps", "--only-binary", ":all:", "--dest", folder, *packages]
        pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]
        subprocess.run([*pip, *download], check=True)
        for wheel in Path(folder).glob("*.whl"):
            unpack(wheel)


if __name__ == "__main__":
    main(sys.argv[1:])
