"""Every operator case against CPU PyTorch."""

import functools

import pytest
import torch

from support import KERNEL_LEVELS, run_fresh

from .compare import CASES, check_threads, failures_among


@pytest.fixture(scope="module")
def failures_on(request):
    """Runs all the selected cases of a kernel level in one process, when first asked."""
    selected = [
        item.callspec.params
        for item in request.session.items
        if getattr(item, "function", None) is test_matches_cpu
    ]

    @functools.cache
    def run(level):
        names = [params["name"] for params in selected if params["level"] == level]
        return run_fresh(failures_among, names, isa=level)

    return run


@pytest.mark.parametrize("level", KERNEL_LEVELS)
@pytest.mark.parametrize("name", CASES)
def test_matches_cpu(name, level, failures_on):
    if failure := failures_on(level).get(name):
        pytest.fail(failure, pytrace=False)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.large])
def test_large_result_is_right_and_independent_of_threads(name, request):
    request.addfinalizer(functools.partial(torch.set_num_threads, torch.get_num_threads()))
    check_threads(name)
