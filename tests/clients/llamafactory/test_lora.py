"""`llamafactory-cli train` with LoRA, against the same command on the CPU."""

import json

import jobs
import pytest
import safetensors.torch
import tiny_llama
import torch
import yaml

TRAIN = ["-m", "llamafactory.cli", "train"]
BATCH = 4


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    tiny_llama.model().save_pretrained(folder)
    tiny_llama.tokenizer().save_pretrained(folder)
    # Answers of one length, so that the mean over two ranks is the mean over all tokens.
    rows = [
        {
            "instruction": tiny_llama.sentence(5 * row, 3 + row % 4),
            "input": "",
            "output": tiny_llama.sentence(5 * row + 3 + row % 4, 8),
        }
        for row in range(4 * BATCH)
    ]
    (folder / "rows.json").write_text(json.dumps(rows))
    (folder / "dataset_info.json").write_text(json.dumps({"rows": {"file_name": "rows.json"}}))
    return folder


def recipe(folder, inputs, ranks=1, **options):
    settings = {
        "model_name_or_path": str(inputs),
        "dataset_dir": str(inputs),
        "dataset": "rows",
        "template": "empty",
        "stage": "sft",
        "do_train": True,
        "finetuning_type": "lora",
        "lora_target": "all",
        "per_device_train_batch_size": BATCH // ranks,
        "num_train_epochs": 1,
        "learning_rate": 1e-2,
        "adam_epsilon": 1e-3,
        "logging_steps": 1,
        "report_to": "none",
        "output_dir": str(folder / "adapter"),
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(settings | options))
    return folder / "recipe.yaml"


def learnt(folder):
    """The losses, and what the adapter adds to each weight. That starts at zero."""
    log = json.loads((folder / "adapter/trainer_state.json").read_text())["log_history"]
    parts = safetensors.torch.load_file(folder / "adapter/adapter_model.safetensors")
    products = {
        name: parts[name.replace("lora_A", "lora_B")] @ part
        for name, part in parts.items()
        if "lora_A" in name
    }
    return torch.tensor([entry["loss"] for entry in log if "loss" in entry]), products


def on_cpu(folder, inputs, **options):
    jobs.python(folder, *TRAIN, recipe(folder, inputs, use_cpu=True, **options))
    return learnt(folder)


@pytest.fixture(scope="module")
def expected(inputs, tmp_path_factory):
    return on_cpu(tmp_path_factory.mktemp("cpu"), inputs)


def train(folder, mode, inputs, ranks, **options):
    # It starts one rank for each device by itself.
    command = [*TRAIN, recipe(folder, inputs, ranks, **options)]
    processes = jobs.run(folder, mode, *command, ranks=ranks, HOSTNPU_DEVICES=str(ranks))
    assert not jobs.messages(processes, "race", "chip", "fallback")
    return processes


def check(folder, expected, rounded=None):
    (losses, products), (expected_losses, expected_products) = learnt(folder), expected
    assert len(losses) == 4
    allowed = 1e-4 if rounded is None else 2**-6
    torch.testing.assert_close(losses, expected_losses, atol=allowed, rtol=0)
    start = {name: torch.zeros_like(product) for name, product in products.items()}
    jobs.assert_learnt(products, expected_products, start, rounded=rounded)


@jobs.each_mode
@pytest.mark.parametrize("ranks", [1, pytest.param(2, marks=pytest.mark.long)])
def test_lora(tmp_path, inputs, expected, mode, ranks):
    train(tmp_path, mode, inputs, ranks)
    check(tmp_path, expected)


@pytest.mark.long
@jobs.each_mode
def test_bfloat16_with_the_vendors_fused_operators(tmp_path, inputs, expected, mode):
    (process,) = train(tmp_path, mode, inputs, ranks=1, bf16=True, use_v1_kernels=True)
    launched = {operator["name"] for operator in process["operators"]}
    assert {"aclnnRmsNorm", "aclnnSwiGlu"} <= launched
    (tmp_path / "cpu").mkdir()
    check(tmp_path, expected, rounded=on_cpu(tmp_path / "cpu", inputs, bf16=True)[1])
