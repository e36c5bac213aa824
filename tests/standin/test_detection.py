"""When the name torch_npu is ours. Most cases need no PyTorch, and so start quickly."""

import importlib.metadata
import sys

import pytest
import torch
import torch_npu

from support import run_python

PROBE = """
import importlib.metadata, importlib.util
spec = importlib.util.find_spec("torch_npu")
versions = [d.version for d in importlib.metadata.distributions(name="torch-npu")]
print(spec and ("ours" if "hostnpu_standin" in str(spec.origin) else "real"), *versions[:1])
"""
OURS = f"ours {torch.__version__.partition('+')[0]}"


def probe(switch, **variables):
    return run_python("-c", PROBE, HOSTNPU=switch, **variables).stdout.strip()


@pytest.mark.parametrize(
    ("switch", "expected"),
    [(None, OURS), ("", OURS), ("1", OURS), ("0", "None"), (" 0\r", "None"), ("False", "None")],
)
def test_the_switch(switch, expected):
    assert probe(switch) == expected


@pytest.mark.parametrize(
    ("switch", "expected"), [(None, "real 9.9"), ("0", "real 9.9"), ("1", OURS)]
)
def test_beside_another_torch_npu(tmp_path, switch, expected):
    for file, text in (
        ("torch_npu/__init__.py", ""),
        ("torch_npu-9.9.dist-info/METADATA", "Version: 9.9"),
    ):
        (tmp_path / file).parent.mkdir()
        (tmp_path / file).write_text(text)
    assert probe(switch, PYTHONPATH=tmp_path) == expected


@pytest.mark.fresh(HOSTNPU="310P")
def test_a_bad_switch_is_an_error_at_the_first_use():
    with pytest.raises(RuntimeError, match='HOSTNPU is "310P"; it accepts 0'):
        torch.ones(1, device="npu")


def test_a_leftover_folder_is_not_a_package(tmp_path):
    (tmp_path / "torch_npu").mkdir()
    assert probe(None, PYTHONPATH=tmp_path) == OURS


def test_start_up_imports_only_the_switch():
    loaded = run_python("-c", "import sys; print(*sys.modules)").stdout.split()
    assert [name for name in loaded if "torch" in name or "hostnpu" in name] == ["hostnpu_standin"]


def test_off_leaves_pytorch_as_it_was():
    code = """
import os; os.environ["HOSTNPU"] = "0"
import sys, torch
assert not hasattr(torch, "npu") and not hasattr(torch.Tensor, "npu")
assert "hostnpu._C" not in sys.modules
import torch_npu
"""
    assert "No module named 'torch_npu'" in run_python("-c", code, check=False).stderr


@pytest.mark.parametrize("autoload", ["1", pytest.param("0", marks=pytest.mark.long)])
def test_torch_npu_may_come_first(autoload):
    code = """
import torch_npu, torch
assert torch.npu.is_available() and not torch.npu.is_initialized()
print(torch_npu.npu_swiglu(torch.zeros(2).npu()).tolist())
"""
    assert run_python("-c", code, TORCH_DEVICE_BACKEND_AUTOLOAD=autoload).stdout == "[0.0]\n"


def test_what_libraries_import():
    import torch.npu.amp
    import torch_npu.npu.amp
    import torch_npu.npu.utils
    from torch_npu.utils.storage import _rebuild_npu_tensor

    assert torch_npu.npu is torch.npu
    assert sys.modules["torch_npu.npu.amp"] is sys.modules["torch.npu.amp"] is torch.npu.amp
    assert torch_npu.npu.utils.get_soc_version is torch.npu.get_soc_version
    assert callable(_rebuild_npu_tensor)
    assert isinstance(torch.version.cann, str)
    assert torch_npu.__version__ == importlib.metadata.version("torch_npu")


@pytest.mark.parametrize("name", ["npu_ffn", "trace", "findings", "hostnpu"])
def test_other_names_are_absent(name):
    assert not hasattr(torch_npu, name)
