"""Every name of torch_npu that the plugin's Python uses."""

import ast
import importlib.util
import pkgutil
import re
from pathlib import Path

import torch_npu

PLUGIN = Path(importlib.util.find_spec("vllm_ascend").origin).parent
OURS = re.compile(r"(torch_npu|torch\.npu|torch\.ops\.(npu|atb))\.[\w.]+")


def names_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            yield ast.unparse(node)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def exists(name):
    try:
        pkgutil.resolve_name(name)
    except (AttributeError, ImportError):
        return name.startswith("torch.ops.") and name.split(".")[3] in torch_npu._absent.REASONS
    return True


def test_each_exists_or_is_listed_as_absent():
    trees = (ast.parse(path.read_bytes()) for path in PLUGIN.rglob("*.py"))
    names = {name for tree in trees for name in names_in(tree) if OURS.fullmatch(name)}
    assert "torch_npu.npu_fused_infer_attention_score" in names
    assert sorted(name for name in names if not exists(name)) == []
