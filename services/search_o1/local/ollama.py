"""Running a model on the CPU with Ollama."""

import json
import math
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from search_o1.errors import UserError
from search_o1.local import programs
from search_o1.local.child import Child, answers, free_port
from search_o1.local.programs import say
from search_o1.local.servers import write_private
from search_o1.local.weights import Weights, locate, unavailable

DEFAULT_MODEL = "unsloth/Qwen3.5-4B-GGUF"
CONTEXT = 16_384


@contextmanager
def ollama(model: str, logs: Path, context: int | None = None) -> Iterator[tuple[Child, dict[str, str]]]:
    """A server with `model` loaded, and the settings that point the services at it."""
    weights = locate(model)
    # A store for each model, because a starting Ollama deletes the files of an import that another has under way.
    store = programs.cache() / "models" / f"{weights.name}-{weights.fingerprint}"
    facts = _import_once(weights, store, logs)
    with _server(store, logs, tuning(facts)) as server:
        threads = usable_cores()
        name = f"{weights.name}:cpu{threads or ''}"
        with _lock(store):  # Ollama takes a thread count only as a model's parameter
            _call(server, "create", {"model": name, "from": _imported(weights), "parameters": {"num_thread": threads}})
        longest = facts.get(f"{facts['general.architecture']}.context_length", CONTEXT)
        context = min(context or CONTEXT, longest)
        say(f"Loading {model}")
        _call(server, "generate", {"model": name, "options": {"num_ctx": context}})
        url = f"{server.url}/v1"
        yield server, {"model_url": url, "model": name, "model_backend": "ollama", "model_context": str(context)}


def tuning(facts: Mapping[str, Any]) -> dict[str, str]:
    """Keep the model loaded and, where that is safe, a cached prompt each for the reasoner and the reader."""
    always = {"OLLAMA_KEEP_ALIVE": "-1"}
    # By default both take the slot with the longest common prefix, and each evicts the other. The multi-user cache
    # keeps them apart, but crashes Ollama's older engine, so it is only for models known to run on the newer one.
    kind = facts["general.architecture"], facts.get("tokenizer.ggml.model"), facts.get("llama.expert_count", 0)
    if kind != ("llama", "gpt2", 0):
        return always
    return always | {"OLLAMA_NEW_ENGINE": "1", "OLLAMA_NUM_PARALLEL": "2", "OLLAMA_MULTIUSER_CACHE": "1"}


def usable_cores() -> int:
    """More threads than cores is many times slower. On macOS, 0 lets Ollama choose the fast cores."""
    cores = 0
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
        with suppress(OSError, ValueError):  # no container, or one without a quota
            quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
            cores = min(cores, math.ceil(quota / period))
    return cores


def _server(store: Path, logs: Path, defaults: Mapping[str, str]) -> Child:
    program = programs.install(programs.OLLAMA, "SEARCH_O1_MODEL_URL") / "ollama"
    url = f"http://127.0.0.1:{free_port()}"
    own = {"OLLAMA_HOST": url, "OLLAMA_MODELS": str(store), "OLLAMA_NO_CLOUD": "1", "HOME": str(store)}
    return Child("ollama", [program, "serve"], logs, {**defaults, **os.environ, **own}, url, lambda: answers(url))


@contextmanager
def _lock(store: Path) -> Iterator[None]:
    store.parent.mkdir(0o700, parents=True, exist_ok=True)
    with programs.locked(Path(f"{store}.lock"), lambda: say("Waiting for another process to prepare the model.")):
        yield


def _imported(weights: Weights) -> str:
    return weights.location if weights.kind == "ollama" else weights.name


def _call(server: Child, endpoint: str, body: dict[str, Any]) -> Any:
    try:
        reply = httpx.post(f"{server.url}/api/{endpoint}", json=body | {"stream": False}, timeout=None, trust_env=False)
    except httpx.TransportError:
        raise UserError(f"Ollama stopped, perhaps for lack of memory. See {server.log}.") from None
    if reply.is_error:
        raise UserError(f"Ollama cannot run SEARCH_O1_MODEL: {reply.text.strip()} (see {server.log})")
    return reply.json()


def _import_once(weights: Weights, store: Path, logs: Path) -> Any:
    """Returns what Ollama knows of the model."""
    facts = store / "facts.json"
    programs.install(programs.OLLAMA, "SEARCH_O1_MODEL_URL")  # first, as it gives the cache folder its mode
    with _lock(store):
        if not facts.exists():
            files = weights.fetch()
            store.mkdir(exist_ok=True)
            with _server(store, logs, {}) as server:
                if files:
                    _create(server, weights.name, files, store)
                    _set_template(server, weights.name, files)
                    _prune(store)
                else:
                    _pull(server, weights.location)
                write_private(facts, json.dumps(_call(server, "show", {"model": _imported(weights)})["model_info"]))
    return json.loads(facts.read_text())


def _create(server: Child, name: str, files: Sequence[Path], store: Path) -> None:
    say(f"Importing {name} into Ollama. This happens once, and takes about a minute for a small model.")
    with TemporaryDirectory(dir=store) as scratch:
        # Ollama imports a folder of regular files, and the Hugging Face cache holds symbolic links.
        for file in files:
            try:
                Path(scratch, file.name).hardlink_to(file.resolve())
            except OSError:
                shutil.copyfile(file, Path(scratch, file.name))
        source, quantize = (files[0].name, []) if files[0].suffix == ".gguf" else (".", ["--quantize", "q8_0"])
        Path(scratch, "Modelfile").write_text(f'FROM "{source}"\n')
        command = [server.command[0], "create", name, *quantize]
        result = subprocess.run(command, cwd=scratch, env=server.env, capture_output=True, text=True)
    if result.returncode:
        cause = " ".join(result.stderr.rpartition("Error: ")[2].split())[-300:]
        raise UserError(f"Ollama cannot import SEARCH_O1_MODEL: {cause}. Try a GGUF build of the model.")


def _set_template(server: Child, name: str, files: Sequence[Path]) -> None:
    from search_o1.local.template import go_template, read_template

    if (jinja := read_template(files)) and (template := go_template(*jinja)):
        _call(server, "create", {"model": name, "from": name, "template": template})
    elif _call(server, "show", {"model": name}).get("template", "{{ .Prompt }}") == "{{ .Prompt }}":
        raise UserError("SEARCH_O1_MODEL has no chat template that Ollama can run. Choose an instruction-tuned model.")


def _prune(store: Path) -> None:
    """An import leaves two more copies of the weights, each twice the model's size."""
    manifests = "".join(file.read_text() for file in store.glob("manifests/**/*") if file.is_file())
    for blob in store.glob("blobs/sha256-*"):
        if blob.name.replace("-", ":") not in manifests:
            blob.unlink()


def _pull(server: Child, name: str) -> None:
    from rich.console import Console
    from rich.progress import Progress

    say(f"Fetching {name} with Ollama")
    pull = httpx.stream("POST", f"{server.url}/api/pull", json={"model": name}, timeout=None, trust_env=False)
    with pull as reply, Progress(console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task(name)
        for news in map(json.loads, reply.iter_lines()):
            if "error" in news:
                raise unavailable(name, " ".join(news["error"].split()))
            progress.update(bar, total=news.get("total"), completed=news.get("completed"))
