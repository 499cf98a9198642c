import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_o1.errors import UserError
from search_o1.local import vllm
from search_o1.local.ollama import tuning
from search_o1.local.stack import stack_lines
from search_o1.local.supervisor import LONGEST_PAUSE_SECONDS, pause_after
from search_o1.local.template import go_template, read_template
from search_o1.local.weights import locate, needed
from search_o1.settings import Settings


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "hub"),
        ("unsloth/Qwen3.5-4B-GGUF/Qwen3.5-4B-Q8_0.gguf", "hub"),
        ("qwen3.5:4b", "ollama"),
        ("llama3.2", "ollama"),
        ("someone/model:latest", "ollama"),
        ("hf.co/someone/model", "ollama"),
    ],
)
def test_a_model_name_says_where_it_comes_from(model, kind):
    assert locate(model).kind == kind


@pytest.mark.parametrize("model", ["/no/such", "./gone", "~/gone", "gone.gguf", "models/gone.gguf", "--help", "a b"])
def test_a_missing_path_is_not_taken_for_a_name(model):
    with pytest.raises(UserError, match="SEARCH_O1_MODEL"):
        locate(model)


def test_a_changed_file_is_imported_again(tmp_path):
    file = tmp_path / "My Model.gguf"
    file.write_text("one")
    weights = locate(str(file))
    before = weights.fingerprint
    assert (weights.name, weights.fingerprint) == ("my-model", before)
    file.write_text("three")
    assert weights.fingerprint != before


def test_only_the_needed_files_are_downloaded():
    wanted = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    assert needed([*wanted, "onnx/model.safetensors", "pytorch_model.bin", "trainer_state.json"]) == wanted
    assert needed(["config.json", "m-BF16.gguf", "m-Q4_K_M.gguf", "a-mmproj-Q4_K_M.gguf"]) == ["m-Q4_K_M.gguf"]
    with pytest.raises(UserError, match="neither"):
        needed(["config.json", "pytorch_model.bin"])


@pytest.mark.parametrize(
    ("model", "gibibytes", "chosen"),
    [
        (None, 0, None),
        ("Qwen/QwQ-32B", 0, None),
        (None, 24, "Qwen/Qwen3.5-4B"),
        (None, 80, "Qwen/Qwen3.8-27B-FP8"),
        ("Qwen/QwQ-32B", 80, "Qwen/QwQ-32B"),
        ("unsloth/Qwen3.5-4B-GGUF", 80, None),
        ("qwen3.5:4b", 80, None),
    ],
)
def test_vllm_runs_only_with_a_gpu_and_weights_that_it_reads(model, gibibytes, chosen):
    assert vllm.gpu_model(model, gibibytes) == chosen


def test_vllm_listens_on_loopback():
    assert " ".join(vllm.command("a/b", 9000, None)).endswith("a/b --host 127.0.0.1 --port 9000 --max-model-len auto")


def test_the_cache_that_crashes_the_older_engine_is_kept_from_other_models():
    llama = {"general.architecture": "llama", "tokenizer.ggml.model": "gpt2"}
    assert "OLLAMA_MULTIUSER_CACHE" in tuning(llama)
    assert "OLLAMA_MULTIUSER_CACHE" not in tuning(llama | {"llama.expert_count": 8})
    assert "OLLAMA_MULTIUSER_CACHE" not in tuning(llama | {"general.architecture": "phi3"})


def test_the_template_is_read_from_a_gguf_file(tmp_path):
    key, source = b"tokenizer.chat_template", "{{ messages }} é".encode()
    file = tmp_path / "m.gguf"
    file.write_bytes(b"GGUF" + struct.pack("<Q", len(key)) + key + struct.pack("<IQ", 8, len(source)) + source + b"xx")
    assert read_template([file]) == (source.decode(), "")


@pytest.mark.parametrize("source", ["{{ messages[-1].content }}", "{{ raise_exception('no') }}", "{% if %}"])
def test_a_template_that_is_more_than_text_between_messages_is_left_to_ollama(source):
    assert go_template(source, "") is None


def test_a_child_that_keeps_dying_waits_longer_each_time_up_to_a_limit():
    pauses = [0]
    for _ in range(10):
        pauses.append(pause_after(1, pauses[-1]))
    assert pauses[1:5] == [0.25, 0.5, 1, 2]
    assert pauses[-1] == LONGEST_PAUSE_SECONDS
    assert pause_after(600, pauses[-1]) == 0


@given(st.lists(st.sampled_from([*"ab é'\"\\#=$\n{}", "${HOME}"]), min_size=1).map("".join))
def test_another_terminal_reads_each_setting_back_unchanged(tmp_path_factory, value):
    file = tmp_path_factory.getbasetemp() / "stack.env"
    file.write_text(stack_lines({"SEARCH_O1_MODEL": value, "SEARCH_O1_API_KEY": "k", "OTHER": "secret"}))
    assert Settings.load(_env_file=file, _env_prefix="STACK_").model == value
    assert "secret" not in file.read_text()
