"""Where findings are placed in the program. A race is the simplest finding to provoke."""

import runpy
import threading

import pytest
import torch

import hostnpu
from hostnpu._findings import ledger
from support import run_fresh, run_python
from support.findings import here, races

pytestmark = pytest.mark.filterwarnings("ignore:hostnpu. race finding")


@pytest.fixture
def contested(no_earlier_work):
    """A tensor that the current stream cannot touch without a race."""
    tensor = torch.empty(4, 4, device="npu")
    with torch.npu.stream(torch.npu.Stream()):
        tensor.fill_(1)
    return tensor


def places():
    return {(race.file, race.line) for race in races()}


def load(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(source)
    return runpy.run_path(str(path))["square"]


SQUARE = "def square(x):\n    return x * x\n"


def test_frames_of_pytorch_are_skipped(contested):
    _, place = torch.nn.Sequential(torch.nn.ReLU())(contested), (__file__, here())
    assert places() == {place}


def test_an_installed_package_counts_only_without_a_frame_of_the_users(contested, tmp_path):
    file = tmp_path / "site-packages" / "library.py"
    square = load(file, SQUARE)
    _, place = square(contested), (__file__, here())
    assert places() == {place}

    thread = threading.Thread(target=square, args=(contested,))
    thread.start()
    thread.join()
    assert places() == {place, (str(file), 2)}


@pytest.mark.parametrize("name", ["café.py", "模型 <b>%s.py", "🙂.py"])
def test_file_names_stay_as_they_are(contested, tmp_path, name):
    load(tmp_path / name, SQUARE)(contested)
    assert places() == {(str(tmp_path / name), 2)}


def test_code_that_takes_the_address_of_freed_code_gets_its_own_line(contested):
    for line in range(1, 30):
        code = compile("\n" * (line - 1) + SQUARE, f"cell{line % 2}", "exec")
        exec(code, scope := {})
        scope.pop("square")(contested)
    assert places() == {(f"cell{line % 2}", line + 1) for line in range(1, 30)}


def test_autograd_threads_get_the_line_of_the_backward_call(contested):
    x = torch.ones(4, 4, device="npu", requires_grad=True)
    y = x * x
    _, first = y.backward(contested, retain_graph=True), (__file__, here())
    _, second = torch.autograd.grad(y, x, contested), (__file__, here())
    assert places() == {first, second}


def test_a_cleared_finding_warns_again(contested):
    for _ in range(2):
        with pytest.warns(UserWarning, match="race finding"):
            contested * contested
        (finding,) = hostnpu.findings()
        assert str(finding).startswith(f"{__file__}:{finding.line}: race: aclnnMul")
        hostnpu.clear_findings()
    assert hostnpu.findings() == []
    assert hostnpu.dropped_findings() == 0


def test_a_script_hears_of_a_race_even_if_it_never_waits(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import torch\n"
        "result = torch.ones(4, device='npu').to('cpu', non_blocking=True)\n"
        "print(result.sum().item())\n"
    )
    finished = run_python(script)
    assert finished.stdout == "4.0\n"
    assert f"{script}:2: UserWarning: hostnpu: race finding: The host" in finished.stderr


def _reuse_a_block_on_many_lines():
    x = torch.ones(1000, device="npu")
    torch.npu.synchronize()
    with torch.npu.stream(torch.npu.Stream()):
        x.neg()
    del x
    torch.zeros(1000, device="npu")
    torch.ones(1000, device="npu")
    torch.full([1000], 2.0, device="npu")
    return [(each.kind, each.count) for each in hostnpu.findings()], len(ledger()[0])


def test_a_freed_tensor_is_one_finding_however_many_lines_reuse_it():
    assert run_fresh(_reuse_a_block_on_many_lines) == ([("race", 3)], 1)


@pytest.mark.parametrize("excuse", ["race", "chip, Race : aclnnNeg"])
def test_an_excused_finding_is_listed_but_fails_nothing(excuse):
    assert run_fresh(_reuse_a_block_on_many_lines, strict=1, excuse=excuse) == ([("race", 3)], 0)


@pytest.mark.parametrize(
    ("excuse", "message"),
    [("race:aclnnAbs", "freed"), ("chip", "freed"), ("rase", "HOSTNPU_EXCUSE")],
)
def test_another_excuse_does_not_help(excuse, message):
    with pytest.raises(RuntimeError, match=message):
        run_fresh(_reuse_a_block_on_many_lines, strict=1, excuse=excuse)


def test_the_command_excuses_by_place(tmp_path):
    script = tmp_path / "racy.py"
    script.write_text(
        "import torch\nx = torch.ones(4).npu()\n"
        "with torch.npu.stream(torch.npu.Stream()): x.neg_()\nx.abs()\n"
    )
    run_python("-m", "hostnpu", "run", "--strict", "--excuse", "race:racy.py:4", script)
