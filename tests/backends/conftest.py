"""Real model servers. BACKEND_<KIND>_URL names one that runs; Ollama and llama.cpp are otherwise started here."""

import os
from functools import partial

import httpx
import pytest

from search_o1.local import programs
from search_o1.local.child import Child, answers, free_port
from search_o1.local.ollama import ollama
from search_o1.settings import Settings

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 2048


@pytest.fixture(scope="session")
def own_ollama(tmp_path_factory):
    with ollama(MODEL, tmp_path_factory.mktemp("ollama"), CONTEXT) as (_, settings):
        yield Settings(**settings | {"model_backend": "auto"})


@pytest.fixture(scope="session")
def own_llama_cpp(own_ollama, tmp_path_factory):
    """Serves the GGUF file that Ollama made."""
    shown = httpx.post(own_ollama.model_url[0].removesuffix("/v1") + "/api/show", json={"model": own_ollama.model})
    weights = next(line[5:] for line in shown.json()["modelfile"].splitlines() if line.startswith("FROM "))
    program, port = programs.install("llama.cpp * cpu*", "BACKEND_LLAMA_CPP_URL") / "llama-server", free_port()
    command = [program, "-m", weights, "--alias", MODEL, "--port", str(port), "-c", str(CONTEXT), "-np", "1", "-t", "1"]
    url, logs = f"http://127.0.0.1:{port}", tmp_path_factory.mktemp("llama.cpp")
    with Child("llama.cpp", command, logs, os.environ, url, partial(answers, f"{url}/health")):
        yield Settings(model_url=f"{url}/v1")


@pytest.fixture(scope="session", params=["vllm", "sglang", "llama.cpp", "ollama"])
def kind(request):
    return request.param


@pytest.fixture(scope="session")
def settings(kind, request):
    name = kind.replace(".", "_")
    if url := os.environ.get(variable := f"BACKEND_{name.upper()}_URL"):
        return Settings(model_url=url, model_context=CONTEXT)
    if kind in ("vllm", "sglang"):
        pytest.skip(f"set {variable} to a server of {MODEL}")
    return request.getfixturevalue(f"own_{name}")
