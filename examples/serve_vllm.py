"""Starts vLLM's HTTP server on npu, asks it one question, and stops it."""

import argparse
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time

import openai

HOST = "127.0.0.1"
ENVIRONMENT = {
    "HOSTNPU_EXTRAS": "vllm",
    "VLLM_NO_USAGE_STATS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "VLLM_HOST_IP": HOST,
    "GLOO_SOCKET_IFNAME": "lo",
    "TORCHINDUCTOR_ERROR_ON_CUSTOM_OP_ALIASING": "0",
}
OPTIONS = {
    "--host": HOST,
    "--max-model-len": "512",
    "--max-num-seqs": "2",
    "--max-num-batched-tokens": "128",
    "--kv-cache-memory-bytes": str(2**28),
    "--gpu-memory-utilization": "0.1",
    # Binding would change the machine's interrupt settings.
    "--additional-config": json.dumps({"enable_cpu_binding": False}),
}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def comes_up(server: subprocess.Popen[bytes], client: openai.OpenAI) -> bool:
    while server.poll() is None:
        try:
            client.models.list()
        except openai.APIConnectionError:
            time.sleep(1)
        else:
            return True
    return False


def ask(client: openai.OpenAI, model: str, prompt: str) -> None:
    start = time.perf_counter()
    reply = client.chat.completions.create(
        model=model, messages=[{"role": "user", "content": prompt}], temperature=0, max_tokens=48
    )
    seconds = time.perf_counter() - start
    print(f"\n> {prompt}\n{reply.choices[0].message.content}\n")
    print(f"{reply.usage.completion_tokens} tokens in {seconds:.1f} s, from {client.base_url}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = "HuggingFaceTB/SmolLM2-135M-Instruct"
    parser.add_argument("model", nargs="?", default=default, help="name or folder of a chat model")
    parser.add_argument("--prompt", default="What is the capital of France?")
    arguments = parser.parse_args()

    port = free_port()
    command = [sys.executable, "-m", "vllm.entrypoints.cli.main", "serve", arguments.model]
    command += [f"{name}={value}" for name, value in (OPTIONS | {"--port": str(port)}).items()]
    client = openai.OpenAI(base_url=f"http://{HOST}:{port}/v1", api_key="none", max_retries=0)
    print(f"Starting vLLM with {arguments.model}. This takes a minute or two.", flush=True)
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(command, env=os.environ | ENVIRONMENT, stdout=log, stderr=log)
        try:
            if not comes_up(server, client):
                log.seek(0)
                sys.exit(f"{log.read()}\nThe server did not start. Its log is above.")
            ask(client, arguments.model, arguments.prompt)
        finally:
            server.send_signal(signal.SIGINT)
            server.wait()


if __name__ == "__main__":
    main()
