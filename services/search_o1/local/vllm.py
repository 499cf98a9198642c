"""Running a model on an NVIDIA GPU with vLLM."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from search_o1.local.child import Child, answers, free_port
from search_o1.local.programs import say
from search_o1.local.servers import secret
from search_o1.local.weights import locate


def gpu_gibibytes() -> float:
    """The first GPU's memory. 0 without a GPU or without the `gpu` extra."""
    if not find_spec("vllm"):
        return 0
    try:
        sizes = subprocess.check_output(["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"])
        return int(sizes.split()[0]) / 1024
    except (OSError, subprocess.CalledProcessError, ValueError, IndexError):
        return 0


def gpu_model(model: str | None, gibibytes: float) -> str | None:
    """What vLLM should run, or None when this is a job for Ollama."""
    if not gibibytes:
        return None
    if model is None:  # each leaves room for the cache
        return "Qwen/Qwen3.8-27B-FP8" if gibibytes > 44 else "Qwen/Qwen3.5-9B" if gibibytes > 30 else "Qwen/Qwen3.5-4B"
    weights = locate(model)
    return None if weights.kind == "ollama" or "gguf" in model.lower() else weights.location


def command(model: str, port: int, context: int | None) -> list[str]:
    options = ["--host", "127.0.0.1", "--port", str(port), "--max-model-len", str(context or "auto")]
    return [sys.executable, "-m", "vllm.entrypoints.cli.main", "serve", model, *options]


@contextmanager
def vllm(model: str, home: Path, context: int | None) -> Iterator[tuple[Child, dict[str, str]]]:
    """A server with `model` loaded, and the settings that point the services at it."""
    port, key = free_port(), secret(home, "vllm")
    url = f"http://127.0.0.1:{port}"
    env = {**os.environ, "VLLM_API_KEY": key, "VLLM_HOST_IP": "127.0.0.1"}
    server = Child("vllm", command(model, port, context), home / "logs", env, url, lambda: answers(f"{url}/health"))
    server.patience = 7200  # it may have to download the model
    say(f"Starting vLLM with SEARCH_O1_MODEL={model}. Its progress is in {server.log}")
    with server:
        yield server, {"model_url": f"{url}/v1", "model": model, "model_backend": "vllm", "model_api_key": key}
