"""A dry run neither holds a checkpoint nor harms one."""

import json
import os
import pickle
import shutil
import struct

import numpy as np
import pytest
import safetensors.torch
import torch

from hostnpu.dry import checkpoints
from support import run_fresh
from support.processes import resident_bytes

SAVERS = {
    "torch": lambda values, path: torch.save(values, path),
    "torch, legacy": lambda values, path: torch.save(
        values, path, _use_new_zipfile_serialization=False
    ),
    "safetensors": lambda values, path: safetensors.torch.save_file({"w": values}, path),
}
WRITERS = {
    "open file": lambda values, path: torch.save(values, path.open("wb")),
    "numpy": lambda values, path: np.save(path, values.cpu().numpy()),
    "pickle": lambda values, path: path.write_bytes(pickle.dumps(values.cpu())),
    "replace": lambda values, path: (
        torch.save(values, f"{path}.new"),
        os.replace(f"{path}.new", path),
    ),
    "remove": lambda _, path: path.unlink(),
    "rotate": lambda _, path: shutil.rmtree(path.parent, ignore_errors=True),
    "state": lambda _, path: path.with_name("trainer_state.json").write_text("{}"),
}


def in_dry_run(action, path):
    run_fresh(lambda: action(torch.ones(2**16, device="npu"), path), dry=1)


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("saver", SAVERS)
def test_saving_keeps_an_old_file_and_writes_no_weights_to_a_new_one(saver, tmp_path):
    SAVERS[saver](torch.rand(4), tmp_path / "old")
    before = contents(tmp_path)
    for name in "old", "new":
        in_dry_run(SAVERS[saver], tmp_path / name)
    assert (tmp_path / "old").read_bytes() == before[tmp_path / "old"]
    assert (tmp_path / "new").read_text().startswith("This is no checkpoint")


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("saver", SAVERS)
def test_other_ways_to_lose_a_checkpoint_are_refused(saver, writer, tmp_path):
    SAVERS[saver](torch.rand(4), tmp_path / "model.npy")
    (tmp_path / "trainer_state.json").write_text('{"step": 5}')
    before = contents(tmp_path)
    with pytest.raises(PermissionError, match="a dry run may not .* output folder of its own"):
        in_dry_run(WRITERS[writer], tmp_path / "model.npy")
    assert before.items() <= contents(tmp_path).items()


@pytest.mark.fresh(dry=1)
def test_the_runs_own_files_and_other_files_are_free(tmp_path):
    values = torch.ones(3, device="npu")
    (tmp_path / "log.txt").write_text("old")
    for writer in "numpy", "numpy", "pickle", "replace", "open file", "state", "rotate":
        WRITERS[writer](values, tmp_path / "model.npy")
    assert not tmp_path.exists()
    assert pickle.loads(pickle.dumps(values)).tolist() == [1, 1, 1]


@pytest.mark.fresh(dry=1)
def test_loading_safetensors_does_not_hold_them(tmp_path):
    size = 4 << 30
    header = json.dumps({"w": {"dtype": "BF16", "shape": [size // 2], "data_offsets": [0, size]}})
    header = header.ljust(128).encode()
    with (tmp_path / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        file.truncate(file.tell() + size)
    before = resident_bytes()
    loaded = safetensors.torch.load_file(tmp_path / "model.safetensors")
    weights = loaded["w"].to("npu", torch.float32)
    assert torch.npu.memory_allocated() >= weights.nbytes == 2 * size
    assert resident_bytes() - before < size / 40


@pytest.mark.fresh(dry=1)
def test_nothing_is_left_to_load_or_to_resume_from(tmp_path):
    values = torch.ones(3, device="npu")
    (tmp_path / "dry-run.checkpoint-3").mkdir()
    (tmp_path / "checkpoint-3/step3").mkdir(parents=True)
    (tmp_path / "checkpoint-3/log.txt").write_text("kept")
    WRITERS["replace"](values, tmp_path / "checkpoint-3/step3/model.pt")
    torch.save(values, tmp_path / "last.pt")
    with pytest.raises(RuntimeError, match=r"last.pt.*a dry run saves nothing"):
        torch.load(tmp_path / "last.pt")
    checkpoints.clear_away()
    left = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")}
    assert left == {f"dry-run.checkpoint-3{part}" for part in ("", "/log.txt", "/step3")}
