"""The examples that take a language model, on a tiny one. Each run imports transformers afresh."""

import re

import pytest

from support import run_python
from support.manual import ROOT

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    folder = tmp_path_factory.mktemp("model")
    symbols = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "<end>"]
    by_byte = Tokenizer(models.BPE({symbol: code for code, symbol in enumerate(symbols)}, []))
    by_byte.pre_tokenizer = pre_tokenizers.ByteLevel()
    PreTrainedTokenizerFast(tokenizer_object=by_byte, eos_token="<end>").save_pretrained(folder)
    sizes = {"vocab_size": len(symbols), "n_embd": 32, "n_layer": 1, "n_head": 2}
    config = GPT2Config(**sizes, bos_token_id=None, eos_token_id=None)
    GPT2LMHeadModel(config).save_pretrained(folder)
    return folder


def run_example(name, *arguments, check=True):
    return run_python(ROOT / "examples" / name, *arguments, check=check, HF_HUB_OFFLINE=1)


def test_generation_equals_the_cpus(model):
    output = run_example("generate.py", model, "--tokens=8").stdout
    assert "all 8 equal the CPU's" in output
    assert re.search(r"launches +[1-9]\d+ on the aclnn route", output)


def test_fine_tuning_lowers_the_loss_as_on_the_cpu(model):
    output = run_example("finetune.py", model).stdout
    rows = re.findall(r"^ +\d+ +(\S+) +(\S+)$", output, re.MULTILINE)
    on_npu, on_cpu = ([float(loss) for loss in column] for column in zip(*rows, strict=True))
    assert on_npu[-1] < on_npu[0]
    assert on_npu == pytest.approx(on_cpu, abs=2e-4)


def test_a_text_in_another_encoding_is_named(model, tmp_path):
    (tmp_path / "text.txt").write_text("caf\xe9", encoding="utf-16")
    result = run_example("finetune.py", model, "--text", tmp_path / "text.txt", check=False)
    assert result.returncode == 1
    assert f"Cannot read {tmp_path / 'text.txt'} as UTF-8" in result.stderr
