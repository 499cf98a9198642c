import httpx

from search_o1.local.ollama import ollama

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_an_imported_model_has_its_own_template_and_serves_two_prompts_in_turn(tmp_path):
    with ollama(MODEL, tmp_path, context=1024) as (server, settings):

        def call(endpoint, **body):
            body |= {"model": settings["model"], "stream": False, "options": {"num_ctx": 1024, "num_predict": 1}}
            return httpx.post(f"{server.url}/api/{endpoint}", json=body, timeout=120).raise_for_status().json()

        turns = [{"role": role, "content": role.upper()} for role in ("user", "assistant", "user")]
        assert call("chat", messages=turns, _debug_render_only=True)["_debug_info"]["rendered_template"] == (
            "<|im_start|>system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face<|im_end|>\n"
            "<|im_start|>user\nUSER<|im_end|>\n<|im_start|>assistant\nASSISTANT<|im_end|>\n"
            "<|im_start|>user\nUSER<|im_end|>\n<|im_start|>assistant\n"
        )
        # A shared prefix makes Ollama copy one slot's cache to the other, which crashes its older engine.
        for prompt in "The same start, then cats", "The same start, then dogs", "The same start, then cats again":
            assert call("generate", prompt=prompt, raw=True)["done"]
