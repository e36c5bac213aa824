import functools
import inspect
import os

import pytest

# The tests state the settings that they need, so a developer's own must not reach them. The
# ISA stays, to run the whole suite on another one.
for name in list(os.environ):
    if name.startswith(("HOSTNPU_", "ASCEND_", "TORCH_NPU_")) and name != "HOSTNPU_ISA":
        del os.environ[name]
os.environ["HOSTNPU"] = "1"

pytest.register_assert_rewrite("support", "card_facts")

import hypothesis  # noqa: E402
import torch  # noqa: E402

import hostnpu  # noqa: E402
from support import run_fresh  # noqa: E402

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture
def no_earlier_work():
    """Keeps a test's unordered work and its findings apart from those of the others."""
    torch.npu.synchronize()
    hostnpu.clear_findings()
    yield
    torch.npu.synchronize()
    hostnpu.clear_findings()


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs a test marked `fresh` in a process of its own."""
    marks = list(pyfuncitem.iter_markers("fresh"))
    if not marks:
        return None
    settings = {key: value for mark in reversed(marks) for key, value in mark.kwargs.items()}
    names = inspect.signature(pyfuncitem.obj).parameters
    arguments = {name: value for name, value in pyfuncitem.funcargs.items() if name in names}
    run_fresh(functools.partial(pyfuncitem.obj, **arguments), **settings)
    return True
