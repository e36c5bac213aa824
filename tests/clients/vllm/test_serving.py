import pytest
from serving import serve, shortfalls
from tiny_models import TinyModel

long = pytest.mark.long


def findings_in(report):
    return [
        each for run in report["runs"] for rank in run["processes"] for each in rank["findings"]
    ]


@pytest.mark.parametrize(
    ("kind", "graphs", "ranks"),
    [
        ("dense", True, 1),
        *(
            pytest.param(kind, graphs, ranks, marks=long)
            for kind in ("dense", "moe", "mla", "w8a8")
            for graphs in (False, True)
            for ranks in (1, 2)
            if (kind, graphs, ranks) != ("dense", True, 1)
        ),
    ],
)
def test_greedy_tokens_are_the_cpus(tmp_path, kind, graphs, ranks):
    model = TinyModel(kind, tmp_path / "model")
    answers, report = serve(tmp_path, model, enforce_eager=not graphs, tensor_parallel_size=ranks)
    assert max(shortfalls(model, answers)) < 1
    # A rank that does not answer drops its copy of the tokens without waiting for it.
    races = [each["message"] for each in findings_in(report) if each["kind"] == "race"]
    assert len(races) <= ranks - 1
    assert all("aclrtMemcpyAsync" in race for race in races)


@long
def test_sampled_tokens_are_among_the_best(tmp_path):
    model = TinyModel("dense", tmp_path / "model")
    sampling = {"temperature": 1.5, "top_k": 5, "top_p": 0.95, "seed": 1}
    answers, _ = serve(tmp_path, model, sampling=sampling)
    assert max(shortfalls(model, answers, rank=5)) < 1
    assert max(shortfalls(model, answers)) > 1


@long
@pytest.mark.parametrize("ranks", [1, 2])
def test_strict_mode(tmp_path, ranks):
    model = TinyModel("dense", tmp_path / "model")
    flags = ("--strict", "--excuse", "race:aclrtMemcpyAsync")
    answers, _ = serve(tmp_path, model, *flags, tensor_parallel_size=ranks)
    assert max(shortfalls(model, answers)) < 1
