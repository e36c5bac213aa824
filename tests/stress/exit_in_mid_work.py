"""Leaves the interpreter at awkward moments, and prints the exit status of each.

Each scene is a fork of this process, which spares it the import, and ends as any program does.
"""

import json
import os
import signal
import sys
import threading

import torch

from support.blocked_stream import block
from support.training import Training

PATIENCE_SECONDS = 120  # Then a scene counts as hung.
kept = []


def work_queued_behind_a_stream_that_never_moves():
    kept.append(block(torch.npu.current_stream()))
    x = torch.ones(4, device="npu")
    kept.append((x * x).to("cpu", non_blocking=True))


def daemon_threads_that_wait():
    ready = threading.Barrier(3)

    def train_then_wait(device):
        with torch.npu.stream(torch.npu.Stream(device)), torch.no_grad():
            _loss = Training().loss()
            ready.wait()
            threading.Event().wait()

    for device in range(2):
        threading.Thread(target=train_then_wait, args=(device,), daemon=True).start()
    ready.wait()


def a_daemon_thread_stuck_in_backward():
    stuck = threading.Event()
    x = torch.ones(4, device="npu", requires_grad=True)
    x.register_hook(lambda _: (stuck.set(), threading.Event().wait()))
    threading.Thread(target=x.sum().backward, daemon=True).start()
    stuck.wait()


def a_thread_that_outlives_the_main_one():
    def train():
        threading.main_thread().join()
        Training().step()

    threading.Thread(target=train).start()


def ctrl_c_while_training():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    training = Training()
    training.step()
    threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
    while True:
        training.step()


SCENES = [
    work_queued_behind_a_stream_that_never_moves,
    daemon_threads_that_wait,
    a_daemon_thread_stuck_in_backward,
    a_thread_that_outlives_the_main_one,
    ctrl_c_while_training,
]

if __name__ == "__main__":
    children = {}
    for scene in SCENES:
        if (child := os.fork()) == 0:
            signal.alarm(PATIENCE_SECONDS)
            scene()
            sys.exit()
        children[scene.__name__] = child
    statuses = {name: os.waitpid(child, 0)[1] for name, child in children.items()}
    print(json.dumps({name: os.waitstatus_to_exitcode(each) for name, each in statuses.items()}))
