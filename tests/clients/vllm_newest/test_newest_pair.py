import pytest
from serving import serve, shortfalls
from tiny_models import TinyModel


@pytest.mark.parametrize("graphs", [pytest.param(False, marks=pytest.mark.long), True])
def test_greedy_tokens_are_the_cpus(tmp_path, graphs):
    model = TinyModel("dense", tmp_path / "model")
    answers, _ = serve(tmp_path, model, enforce_eager=not graphs)
    assert max(shortfalls(model, answers)) < 1
