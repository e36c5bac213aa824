"""Every operator case against CPU PyTorch."""

import pytest

from support import KERNEL_LEVELS, run_fresh

from .compare import CASES, check_threads, check_values


@pytest.mark.parametrize("level", KERNEL_LEVELS)
@pytest.mark.parametrize("name", CASES)
def test_matches_cpu(name, level):
    run_fresh(check_values, name, isa=level)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.large])
def test_large_result_is_right_and_independent_of_threads(name):
    run_fresh(check_threads, name)
