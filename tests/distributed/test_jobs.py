"""Whole jobs, started as users start them."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import job
import pytest
import torch
from checks_training import make_model

from support import run_python

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "distributed.py"
MODULES = ("checks_collectives", "checks_streams", "checks_errors", "checks_training")
TORCHRUN = ("-m", "torch.distributed.run")


def torchrun(ranks, *arguments, **settings):
    """Fails unless every rank exits with status 0."""
    where = "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={ranks}"
    settings |= {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": HERE.parent}
    return run_python(*TORCHRUN, *where, *arguments, **settings)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return tmp_path_factory.mktemp("checkpoint")


@pytest.fixture(scope="module")
def two_ranks(tmp_path_factory, checkpoint):
    folder = tmp_path_factory.mktemp("two_ranks")
    torchrun(2, job.__file__, folder, *MODULES, CHECKPOINT=checkpoint)
    return folder


@pytest.fixture(scope="module")
def four_ranks(tmp_path_factory, checkpoint, two_ranks):
    folder = tmp_path_factory.mktemp("four_ranks")
    torchrun(4, job.__file__, folder, *MODULES, CHECKPOINT=checkpoint, devices=4)
    return folder


@pytest.mark.parametrize("name", job.checks(*MODULES))
@pytest.mark.parametrize(("fixture", "size"), [("two_ranks", 2), ("four_ranks", 4)])
def test_check(request, fixture, size, name):
    if failures := job.failures(request.getfixturevalue(fixture), size, name):
        pytest.fail(failures, pytrace=False)


@pytest.fixture(scope="module")
def strict_ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strict_ranks")
    torchrun(2, job.__file__, folder, "checks_card", strict=1)
    return folder


@pytest.mark.parametrize("name", job.checks("checks_card"))
def test_as_on_a_card(strict_ranks, name):
    if failures := job.failures(strict_ranks, 2, name):
        pytest.fail(failures, pytrace=False)


@pytest.mark.filterwarnings("ignore:torch.distributed is disabled")
def test_a_checkpoint_of_two_ranks_loads_in_one_process(two_ranks, checkpoint):
    from torch.distributed.checkpoint import load

    expected = make_model().state_dict()
    state = {name: torch.zeros_like(tensor, device="npu") for name, tensor in expected.items()}
    load(state, checkpoint_id=checkpoint)
    loaded = {name: tensor.cpu() for name, tensor in state.items()}
    torch.testing.assert_close(loaded, expected, rtol=0, atol=0)


def test_accelerate_launch_trains_on_two_ranks(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    result = run_python(
        *("-m", "accelerate.commands.launch", "--num_processes=2", f"--main_process_port={port}"),
        HERE / "train_with_accelerate.py",
        GLOO_SOCKET_IFNAME="lo",
        HF_HOME=tmp_path,
    )
    assert "trained on 2 ranks" in result.stdout


@pytest.mark.long
def test_the_example_learns():
    lines = torchrun(2, EXAMPLE).stdout.splitlines()
    losses = [float(line.split()[-1]) for line in lines if line.startswith("step")]
    assert losses[-1] < losses[0] / 10


@pytest.fixture
def two_hosts():
    """Network namespaces joined by one cable, and by nothing else. Gives their names."""

    def ip(command):
        subprocess.run(["ip", *command.split()], check=True, capture_output=True)

    hosts = [f"hostnpu-{os.getpid()}-{index}" for index in range(2)]
    with contextlib.ExitStack() as stack:
        for host in hosts:
            if os.geteuid() != 0 or not shutil.which("ip"):
                pytest.skip("needs root and iproute2")
            ip(f"netns add {host}")
            stack.callback(ip, f"netns delete {host}")
        ip(f"-n {hosts[0]} link add cable type veth peer name cable netns {hosts[1]}")
        for index, host in enumerate(hosts):
            ip(f"-n {host} address add 10.77.0.{index + 1}/24 dev cable")
            ip(f"-n {host} link set cable up")
            ip(f"-n {host} link set lo up")
        yield hosts


@pytest.mark.long
def test_two_hosts_that_share_no_memory(two_hosts, tmp_path):
    modules = "checks_collectives", "checks_training"
    own_shared_memory = 'mount -t tmpfs none /dev/shm && exec "$@"'
    nodes = [
        subprocess.Popen(
            [
                *("ip", "netns", "exec", host, "timeout", "280"),
                *("unshare", "--ipc", "--mount", "sh", "-c", own_shared_memory, "sh"),
                *(sys.executable, *TORCHRUN, "--nnodes=2", f"--node-rank={index}"),
                *("--master-addr=10.77.0.1", job.__file__, tmp_path, *modules),
            ],
            env={
                **os.environ,
                "GLOO_SOCKET_IFNAME": "cable",
                "CHECKPOINT": str(tmp_path / "state"),
            },
        )
        for index, host in enumerate(two_hosts)
    ]
    assert [node.wait() for node in nodes] == [0, 0]
    assert not "".join(job.failures(tmp_path, 2, name) for name in job.checks(*modules))
