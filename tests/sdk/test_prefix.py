"""The SDK folder, used as C programs and their build files use it."""

import ctypes
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import hostnpu
from hostnpu._sdk import PREFIX
from support import acl

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/c"
LIBRARIES = ("ascendcl", "nnopbase", "opapi", "acl_dvpp_op", "acl_op_compiler", "hccl")
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")
OUTPUTS = {
    "cast": "1 -2 0 2147483647",
    "fill_scalar": "1 0.5 3 4 0.5 6",
    "mul": "1 1 225 16 6.25 900",
    "sign_bits_unpack": "+1 -1 -1 -1 -1 -1 -1 -1\n-1 -1 -1 -1 +1 +1 +1 +1",
    "to_dtype": "1 0.2 0",
}


def run(*command, cwd=None):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    result = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def symbols(file, which):
    return [line.split()[-1] for line in run("nm", "-D", which, file).splitlines()]


def check_examples(prefix, tree):
    run("cmake", "-GNinja", "-S", EXAMPLES, "-B", tree, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tree)
    assert {name: run(tree / name) for name in OUTPUTS} == OUTPUTS


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    assert not any(path.is_symlink() for path in PREFIX.rglob("*"))
    return shutil.copytree(PREFIX, tmp_path_factory.mktemp("sdk") / "moved prefix")


def test_the_examples_build_with_the_cmake_package(moved, tmp_path):
    check_examples(moved, tmp_path)


def test_set_env_serves_the_vendors_layouts(moved, tmp_path):
    (tmp_path / "sample.cpp").write_text(
        '#include <cstdio>\n#include "acl/acl.h"\n#include "acl/ops/acl_dvpp.h"\n'
        "int main() { std::puts(aclrtGetSocName()); return aclrtSetDevice(0); }\n"
    )
    script = """
        set -eu; source "$1/set_env.sh"
        c++ -std=c++11 sample.cpp -o sample -I"$INSTALL_DIR/runtime/include" \
            -L"$INSTALL_DIR/runtime/lib64/stub" -lascendcl
        ./sample
        cc "$2/cast.c" -o cast -I"$ASCEND_TOOLKIT_HOME/include" -L"$ASCEND_TOOLKIT_HOME/lib64" \
            -lascendcl -lnnopbase -lopapi -lacl_op_compiler
        ./cast
    """
    output = run("bash", "-c", script, "bash", moved, EXAMPLES, cwd=tmp_path)
    assert output.splitlines() == ["Ascend910B3", OUTPUTS["cast"]]


@pytest.mark.parametrize("compiler", ["cc -xc -std=c11", "c++ -xc++ -std=c++11"])
def test_each_header_compiles_alone(compiler):
    headers = sorted((PREFIX / "include").rglob("*.h"))
    assert PREFIX / "include/acldvppop/acldvpp_to_dtype.h" in headers
    run(*compiler.split(), *STRICT, "-fsyntax-only", f"-I{PREFIX}/include", *headers)


def test_the_libraries_export_just_what_the_headers_declare():
    text = "".join(path.read_text() for path in (PREFIX / "include").rglob("*.h"))
    text = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
    declared = set(re.findall(r"\b((?:acl|Hccl|hostnpu)\w+)\(", text))
    files = [PREFIX / f"lib64/lib{library}.so" for library in LIBRARIES]
    exported = [name for file in files for name in symbols(file, "--defined-only")]
    # The extension that gives libhccl.so its transport calls this one.
    assert sorted(exported) == sorted([*declared, "hostnpuProvideCollectives"])


def test_no_library_has_its_own_copy_of_the_runtimes_state():
    def variables(library):
        listing = run("nm", "--demangle", PREFIX / f"lib64/lib{library}.so")
        return re.findall(r" [bBdDuV] (hostnpu::runtime::.*)", listing)

    assert "hostnpu::runtime::runtime_mutex" in variables("hostnpu_core")
    assert [name for library in LIBRARIES for name in variables(library)] == []


def test_no_library_needs_python_or_pytorch():
    for file in (PREFIX / "lib64").iterdir():
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", file))
        assert not [name for name in needed if re.search("python|torch|c10", name)], file
        wanted = symbols(file, "--undefined-only")
        assert not [name for name in wanted if re.match("_?Py|_ZN(3c10|2at|5torch)", name)], file


@pytest.mark.long
def test_plain_cmake_builds_and_installs_it(tmp_path):
    eigen = importlib.metadata.distribution("cmeel-eigen").locate_file("cmeel.prefix")
    options = [f"-DCMAKE_PREFIX_PATH={eigen}", f"-DPython_EXECUTABLE={sys.executable}"]
    run("cmake", "-GNinja", "-S", ROOT, "-B", tmp_path / "build", *options)
    run("cmake", "--build", tmp_path / "build")
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "sdk")
    check_examples(tmp_path / "sdk", tmp_path / "examples")


@pytest.mark.fresh
def test_a_c_library_and_pytorch_share_pointers_and_streams(tmp_path):
    link = [f"-I{PREFIX}/include", f"-L{PREFIX}/lib64", f"-Wl,-rpath,{PREFIX}/lib64", "-lopapi"]
    source = Path(__file__).with_name("shared_client.c")
    run("cc", *STRICT, "-shared", "-fPIC", source, "-o", tmp_path / "client.so", *link)
    square = ctypes.CDLL(str(tmp_path / "client.so")).square
    square.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)

    # PyTorch's memory and stream, in C.
    with torch.npu.stream(side := torch.npu.Stream()), hostnpu.trace() as trace:
        x = torch.tensor([1.0, 2.0, 3.0], device="npu")
        assert square(x.data_ptr(), x.data_ptr(), 3, side.npu_stream) == 0
        assert (-x).tolist() == [-1, -4, -9]
    assert [launch.name for launch in trace.launches] == ["aclnnMul", "aclnnNeg"]
    assert trace.launches[0].stream == trace.launches[1].stream

    # The library's memory and stream, in PyTorch.
    memory, stream = acl.allocate(12), ctypes.c_void_p()
    acl.call("aclrtCreateStream", ctypes.byref(stream))
    assert square(memory, x.data_ptr(), 3, stream) == 0
    storage = torch._C._construct_storage_from_data_pointer(memory.value, x.device, 12)
    with torch.npu.stream(torch.npu.ExternalStream(stream.value)):
        y = torch.empty(0, device="npu").set_(storage)
        assert (y + 1).tolist() == [2, 17, 82]
    assert hostnpu.findings() == []
