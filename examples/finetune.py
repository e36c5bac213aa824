"""Fine-tunes a pretrained language model on npu, then on the CPU, and compares the losses."""

import argparse
import gc
import resource
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

BATCH, LENGTH = 2, 32


def train(name: str, batches: torch.Tensor, steps: int, device: str) -> list[float]:
    # Evaluation mode turns dropout off: the two devices draw different random numbers.
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(device).eval()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5, fused=True)
    losses = []
    for step in range(steps):
        tokens = batches[step % len(batches)].to(device)
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="distilbert/distilgpt2", help="name or folder")
    parser.add_argument("--text", type=Path, default=Path(__file__), help="default: this script")
    parser.add_argument("--batches", type=int, default=3, help="how many to take from the text")
    parser.add_argument("--epochs", type=int, default=4)
    arguments = parser.parse_args()
    if min(arguments.batches, arguments.epochs) < 1:
        parser.error("--batches and --epochs must be at least 1")
    try:
        text = arguments.text.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        sys.exit(f"Cannot read {arguments.text} as UTF-8 text: {error}")
    try:
        tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot load the language model {arguments.model}: {error}")

    needed = arguments.batches * BATCH * LENGTH
    tokens = tokenizer(text, truncation=True, max_length=needed).input_ids
    if len(tokens) < needed:
        sys.exit(f"{arguments.text} has {len(tokens)} tokens, and {needed} are needed")
    batches = torch.tensor(tokens).view(-1, BATCH, LENGTH)
    steps = arguments.epochs * len(batches)

    on_npu = train(arguments.model, batches, steps, "npu")
    host_peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    gc.collect()
    torch.npu.empty_cache()
    on_cpu = train(arguments.model, batches, steps, "cpu")

    losses = torch.tensor([on_npu, on_cpu])
    print("epoch  loss on npu  on the CPU")
    for epoch, (npu, cpu) in enumerate(losses.view(2, arguments.epochs, -1).mean(2).T, 1):
        print(f"{epoch:5}  {npu:11.4f}  {cpu:10.4f}")
    print(f"peak device memory  {torch.npu.max_memory_allocated() / 1e9:.2f} GB")
    print(f"peak host memory    {host_peak / 1e9:.2f} GB")
    if not torch.allclose(*losses, rtol=0.01):
        sys.exit("The losses differ by more than 1%.")


if __name__ == "__main__":
    main()
