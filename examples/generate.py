"""Generates text with a pretrained language model on npu, and checks it against the CPU."""

import argparse
import sys
import time
from collections import Counter

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import hostnpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="distilbert/distilgpt2", help="name or folder")
    parser.add_argument("--prompt", default="The best way to test a program is")
    parser.add_argument("--tokens", type=int, default=32, help="how many to generate")
    arguments = parser.parse_args()
    if arguments.tokens < 1 or not arguments.prompt:
        parser.error("--tokens must be at least 1, and --prompt must not be empty")

    try:
        tokenizer = AutoTokenizer.from_pretrained(arguments.model)
        model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot load the language model {arguments.model}: {error}")
    prompt = tokenizer(arguments.prompt, return_tensors="pt")

    def generate() -> list[int]:
        output = model.generate(
            **prompt.to(model.device),
            max_new_tokens=arguments.tokens,
            do_sample=False,
            no_repeat_ngram_size=2,
            pad_token_id=tokenizer.eos_token_id,
        )
        return output[0, prompt.input_ids.shape[1] :].tolist()

    def tokens_per_second() -> float:
        start = time.perf_counter()
        return len(generate()) / (time.perf_counter() - start)

    expected = generate()
    cpu_speed = tokens_per_second()

    model.to("npu")
    with hostnpu.trace() as trace:
        tokens = generate()
    npu_speed = tokens_per_second()
    routes = Counter(launch.route for launch in trace.launches)

    print(f"\n{arguments.prompt}{tokenizer.decode(tokens)}\n")
    if tokens != expected:
        sys.exit(f"The CPU's tokens differ: {tokenizer.decode(expected)!r}")
    print(f"device       {torch.npu.get_device_name()}, simulated")
    print(f"tokens       all {len(tokens)} equal the CPU's")
    print(f"speed        {npu_speed:.1f} tokens/s on npu, {cpu_speed:.1f} on the CPU")
    print(f"peak memory  {torch.npu.max_memory_allocated() / 2**20:.0f} MiB on the device")
    print(f"launches     {routes['aclnn']} on the aclnn route, {routes['host']} on the host route")


if __name__ == "__main__":
    main()
