import json
import subprocess

import numpy as np
import pytest

from tools.llama_cpp import PROGRAMS, PYTHON, SOURCE, Engine, environment, write_model

BATCHES = [[(7 * place) % 300 for place in range(21)], [5], [250], [17], [3, 4, 5]]


def assert_matches_the_cpu(model, flash, graphs=False):
    ours = Engine(model, "npu", flash, graphs).logits(BATCHES)
    expected = Engine(model, "cpu", flash).logits(BATCHES)
    errors = np.square(ours - expected).sum(axis=1) / np.square(expected).sum(axis=1)
    # Equal bits would mean that the CPU had computed both.
    assert 0 < errors.max() < 1e-3


@pytest.mark.parametrize("flash", ["on", "off"])
@pytest.mark.parametrize("weights", ["F16", "Q8_0", "Q4_0"])
@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3"])
def test_logits(tmp_path, monkeypatch, family, weights, flash):
    monkeypatch.setenv("HOSTNPU_STRICT", "1")
    assert_matches_the_cpu(write_model(tmp_path / "model.gguf", family, weights, "tiny"), flash)


@pytest.mark.parametrize("flash", ["on", "off"])
@pytest.mark.parametrize("weights", ["F16", "Q8_0"])
def test_logits_by_replay(tmp_path, weights, flash):
    model = write_model(tmp_path / "model.gguf", "qwen3", weights, "tiny")
    assert_matches_the_cpu(model, flash, graphs=True)


@pytest.mark.parametrize("setting", ["GGML_CANN_WEIGHT_NZ=off", "GGML_CANN_OPERATOR_FUSION=on"])
def test_other_settings(tmp_path, monkeypatch, setting):
    monkeypatch.setenv(*setting.split("="))
    assert_matches_the_cpu(write_model(tmp_path / "model.gguf", "llama", "F16", "tiny"), "auto")


@pytest.mark.long
def test_a_real_model_answers(tmp_path):
    from huggingface_hub import snapshot_download

    files = ["*.json", "*.txt", "model.safetensors"]
    folder = snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=files)
    model, report = tmp_path / "model.gguf", tmp_path / "report.json"
    convert = [SOURCE / "convert_hf_to_gguf.py", folder, "--outfile", model, "--outtype", "q8_0"]
    subprocess.run([PYTHON, *convert], env=environment(), check=True)
    gate = ["-m", "hostnpu", "run", "--fail-on-findings", "--json", report, "--"]
    program = [PROGRAMS / "simple", "-m", model, "-n", "8", "The capital of France is"]
    text = subprocess.check_output([PYTHON, *gate, *program], env=environment(), text=True)
    assert "Paris" in text
    assert "aclnnWeightQuantBatchMatmulV2" in json.dumps(json.loads(report.read_text())["runs"])
