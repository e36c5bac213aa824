"""Every operator case against CPU PyTorch."""

import functools

import pytest
import torch

from support import ISAS, run_fresh

from .compare import CASES, check_threads, failures_among


@pytest.fixture(scope="module")
def failures_on(request):
    """Runs all the selected cases of an ISA in one process, when first asked."""
    selected = [
        item.callspec.params
        for item in request.session.items
        if getattr(item, "function", None) is test_matches_cpu
    ]

    @functools.cache
    def run(isa):
        names = [params["name"] for params in selected if params["isa"] == isa]
        return run_fresh(failures_among, names, isa=isa)

    return run


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("name", CASES)
def test_matches_cpu(name, isa, failures_on):
    if failure := failures_on(isa).get(name):
        pytest.fail(failure, pytrace=False)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.large])
def test_large_result_is_right_and_independent_of_threads(name, request):
    request.addfinalizer(functools.partial(torch.set_num_threads, torch.get_num_threads()))
    check_threads(name)
