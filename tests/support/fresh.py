"""Runs code in a process that has not used the device yet, under other settings.

The device reads its settings once, and importing PyTorch takes seconds. So one server imports it
and then forks a child per call, which takes milliseconds.

    @pytest.mark.fresh(chip="310P", strict=1)
    def test_something(): ...

    name = run_fresh(lambda: torch.npu.get_device_name(), chip="310P")

A lower-case keyword sets `HOSTNPU_<KEYWORD>`, an upper-case one sets that very variable, and None
unsets. The function travels by value with the globals that it uses, which must pickle.
"""

import contextlib
import faulthandler
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback

import cloudpickle
import pytest
import torch

TIMEOUT_SECONDS = 300

_pickling = threading.Lock()  # cloudpickle's list of modules is shared by all threads.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["ml_dtypes", "en_dtypes", "torch", "pytest", "cloudpickle"])


class Crashed(Exception):
    """The child ended without an answer. `exitcode` is minus the signal that killed it."""

    def __init__(self, exitcode):
        super().__init__(signal.Signals(-exitcode).name if exitcode < 0 else f"exit {exitcode}")
        self.exitcode = exitcode


class ChildTraceback(Exception):
    """Carries the child's traceback, as the cause of the exception that it raised."""


def run_fresh(function, *arguments, **settings):
    """Returns `function(*arguments)` from a new process, or raises what it raised."""
    receiver, sender = _context.Pipe(duplex=False)
    job = _pickle_by_value(function, arguments)
    child = _context.Process(target=_serve, args=(sender, _environment(settings), job))
    child.start()
    sender.close()
    try:
        if not receiver.poll(TIMEOUT_SECONDS):
            raise TimeoutError(f"no answer in {TIMEOUT_SECONDS} s")
        outcome, value, trace = pickle.loads(receiver.recv_bytes())
    except EOFError:
        child.join()
        raise Crashed(child.exitcode) from None
    except BaseException:
        child.kill()
        raise
    finally:
        receiver.close()
        child.join()
    if outcome == "skipped":
        pytest.skip(value)
    if outcome == "raised":
        raise value from ChildTraceback(trace)
    return value


def run_python(*arguments, check=True, cwd=None, **settings):
    """Runs a new interpreter, for what depends on start-up or exit. With torch it takes seconds."""
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=_environment(settings),
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def _environment(settings):
    named = {key if key.isupper() else f"HOSTNPU_{key.upper()}": settings[key] for key in settings}
    return {key: str(value) for key, value in {**os.environ, **named}.items() if value is not None}


def _pickle_by_value(function, arguments):
    """Keeps pytest's rewritten assertions, and spares the child the test module's imports."""
    module = sys.modules.get(getattr(function, "func", function).__module__)
    if module is None or not module.__name__.rpartition(".")[2].startswith("test_"):
        return cloudpickle.dumps((function, arguments))
    with _pickling:
        cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps((function, arguments))
        finally:
            cloudpickle.unregister_pickle_by_value(module)


def _serve(sender, environment, job):
    os.environ.clear()
    os.environ.update(environment)
    faulthandler.enable()
    torch.default_generator.manual_seed(0)
    try:
        function, arguments = pickle.loads(job)
        answer = cloudpickle.dumps(("returned", function(*arguments), None))
    except pytest.skip.Exception as skip:
        answer = pickle.dumps(("skipped", skip.msg, None))
    except BaseException as error:
        answer = pickle.dumps(("raised", _portable(error), traceback.format_exc()))
    sender.send_bytes(answer)


def _portable(error):
    with contextlib.suppress(Exception):
        return pickle.loads(pickle.dumps(error))
    return AssertionError(f"{type(error).__name__}: {error}")
