"""A dry run has the launches, the findings and the peak of a real one."""

import dry_measures
import pytest

from support import models

ROUTES_TO_EXPERTS = {"mixtral", "qwen3_moe"}


def test_every_operator_case():
    assert dry_measures.differences(dry_measures.of_cases) == ({}, set())


@pytest.mark.parametrize(
    "names", [models.CORE_MODELS, pytest.param(models.OTHER_MODELS, marks=pytest.mark.long)]
)
def test_two_training_steps_of_each_model(names):
    differing, assumed = dry_measures.differences(dry_measures.of_models, names)
    assert (differing, assumed) == ({}, ROUTES_TO_EXPERTS.intersection(names))


@pytest.mark.long
def test_pytorchs_samples_of_every_operator():
    differing, assumed = dry_measures.differences(dry_measures.of_op_db, 1)
    assert differing == {}
    assert len({name for name, _ in assumed}) < 25
