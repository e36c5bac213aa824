"""Serves a tiny model in a process of its own, and judges its tokens with transformers on the CPU.

python serving.py FOLDER is that process. It reads job.json there, and writes tokens.json.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "HF_HUB_OFFLINE": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    # An operator of the plugin's returns its input. PyTorch makes that an error where CI is set.
    "TORCHINDUCTOR_ERROR_ON_CUSTOM_OP_ALIASING": "0",
}
# With blocks and chunks of 128 tokens, the long one needs two of each.
PROMPTS = [[7], [3, 1, 4, 1, 5, 9], [(5 * place) % 251 for place in range(135)]]
NEW_TOKENS = 8


def serve(folder, model, *flags, sampling=None, **engine):
    """Returns the new tokens of each prompt, and the report. `flags` are those of `hostnpu run`."""
    job = {"engine": engine | {"dtype": model.dtype}, "sampling": sampling or {"temperature": 0}}
    (folder / "job.json").write_text(json.dumps(job))
    report = folder / "report.json"
    command = ["-m", "hostnpu", "run", "--extras", "vllm", "--json", report, *flags]
    environment = os.environ | ENVIRONMENT | {"HOME": str(folder)}
    ended = subprocess.run(
        [sys.executable, *command, __file__, folder],
        env=environment | {"VLLM_ENABLE_V1_MULTIPROCESSING": "0"},
        cwd=folder,  # The newest plugin writes files there.
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert ended.returncode == 0, ended.stdout[-3000:] + ended.stderr[-6000:]
    return json.loads((folder / "tokens.json").read_text()), json.loads(report.read_text())


def shortfalls(model, answers, rank=1):
    """How far each token's logit on the CPU is below the one of that rank, in near ties."""
    gaps, near_tie = [], model.near_tie(PROMPTS[-1])
    for prompt, answer in zip(PROMPTS, answers, strict=True):
        assert len(answer) == NEW_TOKENS
        logits = model.logits(prompt + answer[:-1])[-NEW_TOKENS:]
        bounds = logits.topk(rank).values[:, -1]
        gaps += ((bounds - logits[range(NEW_TOKENS), answer]) / near_tie).tolist()
    return gaps


def main(folder):
    import vllm

    job = json.loads((folder / "job.json").read_text())
    engine = vllm.LLM(
        str(folder / "model"),
        skip_tokenizer_init=True,
        max_model_len=256,
        max_num_seqs=4,
        max_num_batched_tokens=128,
        gpu_memory_utilization=0.01,
        additional_config={"enable_cpu_binding": False},
        **job["engine"],
    )
    sampling = vllm.SamplingParams(
        max_tokens=NEW_TOKENS, ignore_eos=True, detokenize=False, **job["sampling"]
    )
    results = engine.generate([{"prompt_token_ids": each} for each in PROMPTS], sampling)
    answers = [list(result.outputs[0].token_ids) for result in results]
    (folder / "tokens.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
