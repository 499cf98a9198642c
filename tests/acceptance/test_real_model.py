"""The demo on a real model. It is the smallest one, so this checks the way through and not the answer."""

import json
import os
import subprocess
import sys

from search_o1.core.audit import replay
from search_o1.core.job import Trace

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_a_real_model_searches_reads_and_answers(tmp_path):
    env = os.environ | {"SEARCH_O1_HOME": str(tmp_path), "SEARCH_O1_MODEL": MODEL}
    command = [sys.executable, "-m", "search_o1.cli", "demo", "Who founded Brindle Ferries?", "--json"]
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr

    job = json.loads(result.stdout)
    assert job["status"] == "succeeded" and job["answer"] and job["usage"]["searches"]
    trace = Trace.model_validate_json((tmp_path / "demo" / f"trace-{job['id']}.json").read_bytes())
    calls = [entry.event().completion for entry in trace.events if entry.kind == "reasoned"]
    assert calls[1].prompt.startswith(calls[0].prompt), "The model must continue its own turn."
    assert "refined" in {entry.kind for entry in trace.events} and replay(trace).ok
