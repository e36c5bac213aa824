"""Out of memory, Ctrl-C, fork and exit in the middle of work."""

import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest
import torch

import hostnpu
from support import run_python
from support.processes import FORK_ERROR, in_forked_child
from support.training import Training, weights_after

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def failing_malloc(tmp_path_factory):
    path = tmp_path_factory.mktemp("faults") / "failing_malloc.so"
    headers = Path(hostnpu.__file__).with_name("sdk") / "include"
    source = HERE / "failing_malloc.c"
    subprocess.run(
        ["cc", "-shared", "-fPIC", f"-I{headers}", source, "-ldl", "-o", path], check=True
    )
    return path


@pytest.mark.parametrize(
    "models",
    [
        pytest.param([], id="small"),
        pytest.param(["llama", "bert", "resnet"], id="real", marks=pytest.mark.long),
    ],
)
def test_out_of_memory_at_each_allocation_of_a_step(failing_malloc, models):
    result = run_python(
        HERE / "run_out_of_memory.py",
        *models,
        LD_PRELOAD=failing_malloc,
        PYTORCH_NO_NPU_MEMORY_CACHING=1,
        PYTHONPATH=HERE.parent,
    )
    counts = [int(line) for line in result.stdout.split()]
    print("allocations failed:", counts)
    assert min(counts) > 50


@pytest.mark.fresh
@pytest.mark.parametrize("interrupts", [20, pytest.param(1000, marks=pytest.mark.long)])
def test_ctrl_c_ends_a_run_and_leaves_the_device_usable(interrupts):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    expected = weights_after(2)
    for attempt in range(interrupts):
        training = Training()
        sender = threading.Timer(attempt % 100 * 2e-4, os.kill, (os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            sender.start()
            while True:
                training.step()
        # PyTorch's own context managers can be interrupted half way.
        torch.set_grad_enabled(True)
        torch.set_autocast_enabled("npu", False)
        torch.clear_autocast_cache()
        assert training.weights().isfinite().all()
        assert torch.equal(weights_after(2), expected)
    assert "race" not in {finding.kind for finding in hostnpu.findings()}


@pytest.mark.fresh
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("forks", [5, pytest.param(200, marks=pytest.mark.long)])
def test_fork_while_other_threads_are_in_operators(forks):
    """Whichever lock they hold at that moment, the child neither hangs nor harms them."""
    done = threading.Event()
    outcomes = []
    expected = weights_after(1)
    inherited = [torch.ones(4, device="npu"), torch.ones(4).pin_memory(), torch.npu.Event()]
    inherited[2].record()

    def train(device):
        with torch.npu.stream(torch.npu.Stream(device)):
            while not (outcomes and done.is_set()):
                outcomes.append(torch.equal(weights_after(1), expected))

    def in_child():
        assert inherited[1].add_(1).tolist() == [2] * 4
        assert torch.npu.memory_allocated() == 0
        torch.npu.empty_cache()
        torch.npu.manual_seed_all(1)  # Not the CPU's generator, whose lock PyTorch may leave held.
        hostnpu.findings()
        tensor = inherited[0]
        inherited.clear()
        return tensor.roll(1)

    threads = [threading.Thread(target=train, args=(device,)) for device in range(2)]
    for thread in threads:
        thread.start()
    try:
        for _ in range(forks):
            assert FORK_ERROR in in_forked_child(in_child)
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert outcomes
    assert all(outcomes)
    assert inherited[1].tolist() == [1] * 4


def test_exit_neither_hangs_nor_aborts():
    result = run_python(HERE / "exit_in_mid_work.py", PYTHONPATH=HERE.parent)
    statuses = json.loads(result.stdout)
    assert statuses.pop("ctrl_c_while_training") == -signal.SIGINT
    assert set(statuses.values()) == {0}, statuses
    assert result.stderr.count("Traceback") == 1, result.stderr
