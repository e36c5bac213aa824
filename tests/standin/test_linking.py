"""What DeepSpeed's builders expect of a machine with a card."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch_npu

from hostnpu._sdk import PREFIX


def test_an_extension_links_to_both_libraries_and_loads(tmp_path):
    source, library = tmp_path / "count.c", tmp_path / "count.so"
    source.write_text(
        "#include <acl/acl.h>\n"
        "int count(void) { uint32_t n = 0; aclrtGetDeviceCount(&n); return n; }\n"
    )
    home, package = os.environ["ASCEND_HOME_PATH"], Path(torch_npu.__file__).parent
    flags = [f"-I{home}/include", f"-L{home}/lib64", f"-L{package}/lib", "-Wl,--no-as-needed"]
    libraries = ["-lascendcl", "-ltorch_npu"]
    subprocess.run(
        ["cc", "-shared", "-fPIC", source, "-o", library, *flags, *libraries], check=True
    )
    assert ctypes.CDLL(library).count() == torch_npu.npu.device_count()


@pytest.mark.parametrize("sourced", [False, True])
def test_the_inherited_toolkit_path_does_not_choose_the_vendors_adapter(tmp_path, sourced):
    (tmp_path / "torch_npu.py").touch()
    variables = {"HOSTNPU": "0", "PYTHONPATH": str(tmp_path)}
    if sourced:
        variables["ASCEND_OPP_PATH"] = str(PREFIX / "opp")
    code = "import hostnpu_standin; print(hostnpu_standin.runs_vendor_adapter())"
    answer = subprocess.check_output([sys.executable, "-c", code], env=os.environ | variables)
    assert answer.split() == [str(sourced).encode()]
