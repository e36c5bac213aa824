"""Trains with DeepSpeed, saves a checkpoint, and goes on from it with a new engine.

torchrun --nproc-per-node 2 zero_job.py CASE... writes CASE.pt for each, such as 3-offload-bf16.
"""

import sys

import tiny_llama
import torch

STEPS, STEPS_BEFORE_SAVING, ACCUMULATED, RANKS, ROWS = 4, 2, 2, 2, 2
ADAM = {"lr": 1e-2, "eps": 1e-3, "weight_decay": 0.1}
LARGEST_NORM = 1.0


def batches():
    shape = STEPS, ACCUMULATED, RANKS, ROWS, 1
    starts = torch.randint(61, shape, generator=torch.Generator().manual_seed(0))
    return (starts + torch.arange(16)) % 61 + 3


def configuration(case):
    stage, *options = case.split("-")
    # Small buckets, so that even this model's traffic overlaps with its computation.
    zero = {"stage": int(stage), "overlap_comm": "overlap" in options, "reduce_bucket_size": 20_000}
    if stage == "3":
        zero["stage3_param_persistence_threshold"] = 100
        zero["stage3_prefetch_bucket_size"] = 20_000
        zero["stage3_max_reuse_distance"] = 0
    if "offload" in options:
        for part in ["optimizer", "param"] if stage == "3" else ["optimizer"]:
            zero[f"offload_{part}"] = {"device": "cpu", "pin_memory": True}
    return {
        "train_micro_batch_size_per_gpu": ROWS,
        "gradient_accumulation_steps": ACCUMULATED,
        "gradient_clipping": LARGEST_NORM,
        "optimizer": {"type": "AdamW", "params": ADAM},
        "bf16": {"enabled": "bf16" in options},
        "fp16": {"enabled": "fp16" in options, "initial_scale_power": 8},
        "zero_optimization": zero,
    }


def train(engine, steps):
    losses = []
    for tokens in steps[:, :, engine.global_rank].flatten(0, 1).to(engine.device):
        loss = engine(input_ids=tokens, labels=tokens).loss
        engine.backward(loss)
        engine.step()
        losses.append(loss.detach())
    return losses


def main(case):
    import deepspeed

    def start(seed):
        model = tiny_llama.model(seed)
        return deepspeed.initialize(
            model=model, model_parameters=model.parameters(), config=configuration(case)
        )[0]

    engine = start(seed=0)
    assert engine.device.type == "npu"
    losses = train(engine, batches()[:STEPS_BEFORE_SAVING])
    engine.save_checkpoint(case)
    engine.destroy()

    engine = start(seed=1)
    engine.load_checkpoint(case)
    losses += train(engine, batches()[STEPS_BEFORE_SAVING:])
    weights = {
        name: deepspeed.utils.safe_get_full_fp32_param(parameter).cpu()
        for name, parameter in engine.module.named_parameters()
    }
    outcome = {"losses": torch.stack(losses).cpu(), "weights": weights}
    outcome["optimizer"] = type(engine.basic_optimizer).__name__
    torch.save(outcome, f"{case}.rank{engine.global_rank}.pt")
    engine.destroy()


if __name__ == "__main__":
    for case in sys.argv[1:]:
        main(case)
    torch.distributed.destroy_process_group()
