"""The process behind `Engine`: python engine.py MODEL npu|cpu on|off|auto."""

import contextlib
import ctypes
import os
import pickle
import sys
from typing import Any

import llama_cpp as llama
import numpy as np

FLASH = {"auto": -1, "off": 0, "on": 1}
ERRORS = 4  # ggml's level of logging.


@llama.llama_log_callback
def log(level: int, text: bytes, _: object) -> None:
    if level == ERRORS:
        sys.stderr.buffer.write(text)


def load(path: str, device: str, flash: str) -> tuple[Any, int]:
    """Returns the context and the size of the vocabulary."""
    llama.llama_log_set(log, None)
    llama.llama_backend_init()
    placing = llama.llama_model_default_params()
    no_devices = (ctypes.c_void_p * 1)()
    placing.split_mode = (
        llama.LLAMA_SPLIT_MODE_LAYER if device == "cpu" else llama.LLAMA_SPLIT_MODE_NONE
    )
    placing.devices = ctypes.addressof(no_devices) if device == "cpu" else None
    placing.n_gpu_layers = 0 if device == "cpu" else -1
    model = llama.llama_model_load_from_file(os.fsencode(path), placing)
    running = llama.llama_context_default_params()
    running.n_ctx = 512
    running.n_threads = running.n_threads_batch = len(os.sched_getaffinity(0))
    running.flash_attn_type = FLASH[flash]
    vocabulary = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
    return llama.llama_init_from_model(model, running), vocabulary


def main() -> None:
    context, vocabulary = load(*sys.argv[1:])

    def decode(tokens: list[int]) -> np.ndarray:
        listed = (llama.llama_token * len(tokens))(*tokens)
        if status := llama.llama_decode(context, llama.llama_batch_get_one(listed, len(tokens))):
            raise RuntimeError(f"llama_decode gave {status}")
        return np.ctypeslib.as_array(llama.llama_get_logits_ith(context, -1), [vocabulary]).copy()

    with contextlib.suppress(EOFError):
        while True:
            batches = pickle.load(sys.stdin.buffer)
            llama.llama_memory_clear(llama.llama_get_memory(context), False)
            pickle.dump(np.stack([decode(batch) for batch in batches]), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
