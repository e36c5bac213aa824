"""python trl_job.py CASE... trains with TRL, and writes CASE.pt for each."""

import sys

import datasets
import tiny_llama
import torch
import trl
import trl.models

STEPS, GROUP, TOP_K, RATE = 3, 4, 8, 0.1
COMMON = {"max_steps": STEPS, "logging_steps": 1, "save_strategy": "no", "report_to": "none"}


def trained(trainer):
    trainer.train()
    return {
        "device": trainer.model.device.type,
        "losses": torch.tensor([each["loss"] for each in trainer.state.log_history[:STEPS]]),
        "weights": {name: each.cpu() for name, each in trainer.model.state_dict().items()},
    }


def sft(half, on_cpu=False):
    """`half` keeps TRL's defaults: bfloat16 autocast and gradient checkpointing."""
    texts = [tiny_llama.sentence(7 * row, 12 + row % 5) for row in range(24)]
    settings = trl.SFTConfig(
        **COMMON,
        **({} if half else {"bf16": False, "gradient_checkpointing": False}),
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
        learning_rate=1e-2,
        adam_epsilon=1e-3,
        use_cpu=on_cpu,
        activation_offloading=not on_cpu,
    )
    data = datasets.Dataset.from_dict({"text": texts})
    tokenizer = tiny_llama.tokenizer()
    return trained(
        trl.SFTTrainer(tiny_llama.model(), settings, train_dataset=data, processing_class=tokenizer)
    )


class OffloadingGRPOTrainer(trl.GRPOTrainer):
    """GRPOConfig has no switch for it. This is what SFTTrainer does for its own."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.offloading = trl.models.get_act_offloading_ctx_manager(self.model)

    def training_step(self, *arguments, **options):
        with self.offloading:
            return super().training_step(*arguments, **options)


def reward(completion):
    return sum(token % 2 for token in completion) / len(completion)


def grpo():
    samples = []

    def judge(prompts, completion_ids, **_):
        samples.append(list(zip(prompts, completion_ids, strict=True)))
        return [reward(completion) for completion in completion_ids]

    settings = trl.GRPOConfig(
        **COMMON,
        bf16=False,
        gradient_checkpointing=False,
        per_device_train_batch_size=2 * GROUP,
        num_generations=GROUP,
        max_completion_length=8,
        top_k=TOP_K,
        optim="sgd",
        learning_rate=RATE,
        lr_scheduler_type="constant",
        max_grad_norm=0,
    )
    prompts = [tiny_llama.sentence(9 * row, 3 + row % 3) for row in range(6)]
    trainer = OffloadingGRPOTrainer(
        tiny_llama.model(),
        judge,
        settings,
        train_dataset=datasets.Dataset.from_dict({"prompt": prompts}),
        processing_class=tiny_llama.tokenizer(),
    )
    return trained(trainer) | {"samples": samples}


CASES = {"sft": lambda: sft(half=False), "sft-bf16": lambda: sft(half=True), "grpo": grpo}

if __name__ == "__main__":
    for case in sys.argv[1:]:
        torch.save(CASES[case](), f"{case}.pt")
