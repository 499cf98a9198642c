"""Loopback stand-ins for model servers. Each gives the replies that its documentation describes."""

import asyncio
import json
from dataclasses import dataclass, field

from aiohttp import web

KINDS = ("vllm", "sglang", "llama.cpp", "ollama", "chat")
BOS = "\x01"


@dataclass
class FakeModelServer:
    """`url = await serve(*server.routes())`. Each generation takes the next of `faults`, or else writes `output`."""

    kind: str
    models: list[str] = field(default_factory=lambda: ["acme-7b"])
    context: int = 8192
    output: str = "Hello."
    reasoning: str = ""
    reasoning_field: str = "reasoning"
    stops: str = "strip"
    """Or `keep`, or `ignore`."""
    opening: str = ""
    """What the template writes at the start of the assistant's turn."""
    system_role: bool = True
    lacks: tuple[str, ...] = ()
    rejects: dict[str, str] = field(default_factory=dict)
    """A field of the request, and the message of the 400 that it earns."""
    ending: str = "finish"
    """Or `eof`, `error`, `abort`, `reset` or `silence`, after the output."""
    drops: int = 0
    """How many of the next requests find their connection closed."""
    plain_json: bool = False
    write_size: int = 4096
    faults: list[web.Response] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    keys: set[str | None] = field(default_factory=set)
    generations: list[dict] = field(default_factory=list)
    renders: list[dict] = field(default_factory=list)
    hung_up: asyncio.Event = field(default_factory=asyncio.Event)

    def routes(self):
        return [web.route("*", "/{path:.*}", self._route)]

    async def _route(self, request):
        self.paths.append(request.path)
        if self.drops:
            self.drops -= 1
            request.transport.abort()
            return web.Response()
        self.keys.add(request.headers.get("Authorization"))
        tokenizer = {"/tokenize": self._tokenize, "/detokenize": self._detokenize, "/v1/completions": self._generate}
        own = {
            "vllm": tokenizer,
            "sglang": tokenizer,
            "llama.cpp": {"/props": self._props, "/apply-template": self._apply, "/completion": self._generate},
            "ollama": {
                "/api/version": self._version,
                "/api/show": self._show,
                "/api/chat": self._ollama_chat,
                "/api/generate": self._generate,
            },
            "chat": {},
        }[self.kind]
        handler = {"/v1/models": self._models, "/v1/chat/completions": self._generate, **own}.get(request.path)
        if handler is None or request.path in self.lacks:
            raise web.HTTPNotFound
        reply = await handler(request, await request.json() if request.can_read_body else {})
        return web.json_response(reply) if isinstance(reply, dict) else reply

    async def _models(self, request, body):
        facts = {
            "vllm": {"owned_by": "vllm", "max_model_len": self.context},
            "sglang": {"owned_by": "sglang", "max_model_len": self.context},
            "llama.cpp": {"owned_by": "llamacpp", "meta": {"n_params": 7_000_000_000, "n_ctx_train": 131072}},
            "ollama": {"owned_by": "library", "created": 1},
            "chat": {"owned_by": "acme", "context_length": self.context},
        }[self.kind]
        return {"object": "list", "data": [{"id": name, **facts} for name in self.models]}

    def _render(self, messages, thinking):
        self.renders.append({"messages": messages, "thinking": thinking})
        if not self.system_role and messages[0]["role"] == "system":
            raise web.HTTPBadRequest(text="System role not supported")
        return "".join(f"[{m['role']}]{m['content']}[end]" for m in messages) + "[assistant]" + self.opening

    async def _tokenize(self, request, body):
        if "messages" not in body:
            return {"tokens": list(map(ord, BOS + body["prompt"]))}
        text = self._render(body["messages"], body["chat_template_kwargs"]["enable_thinking"])
        return {"tokens": list(map(ord, BOS + text))}

    async def _detokenize(self, request, body):
        text = "".join(map(chr, body["tokens"]))
        if self.kind == "vllm":
            return {"prompt": text}
        return {"text": text.replace(BOS, "") if body.get("skip_special_tokens", True) else text}

    async def _props(self, request, body):
        return {"default_generation_settings": {"n_ctx": self.context}}

    async def _apply(self, request, body):
        return {"prompt": self._render(body["messages"], body["chat_template_kwargs"]["enable_thinking"])}

    async def _version(self, request, body):
        return {"version": "0.24.0"}

    async def _show(self, request, body):
        info = {"general.parameter_count": 7_000_000_000, "llama.context_length": self.context}
        return {"model_info": info, "parameters": 'stop      "[end]"', "capabilities": ["completion", "thinking"]}

    async def _ollama_chat(self, request, body):
        if not body.get("_debug_render_only"):
            return await self._generate(request, body)
        if "_debug_render_only" in self.lacks:
            return {"message": {"content": "I"}, "done": True}
        text = self._render(body["messages"], body["think"])
        self.renders[-1]["options"] = body["options"]
        return {"_debug_info": {"rendered_template": text}}

    def model_input(self):
        """The last raw prompt as the model saw it, once the server had added its BOS."""
        body = self.generations[-1]
        return BOS * (self.kind != "vllm" or body.get("add_special_tokens", True)) + body["prompt"]

    async def _generate(self, request, body):
        self.generations.append(body)
        if self.faults:
            return self.faults.pop(0)
        if body["model"] not in self.models and self.kind != "llama.cpp":
            return web.json_response({"error": {"message": f"The model `{body['model']}` does not exist."}}, status=404)
        for name in self.rejects.keys() & body.keys():
            return web.json_response({"error": {"message": self.rejects[name]}}, status=400)
        options = body.get("options", body)
        limit = next(options[k] for k in options if k.endswith("_predict") or k.startswith("max_"))
        text, finish = self.output, "stop"
        stop = next((stop for stop in options.get("stop", ()) if stop in text and self.stops != "ignore"), None)
        if stop:
            text = text[: text.index(stop)] + stop * (self.stops == "keep")
        if len(text) > limit:
            text, finish, stop = text[:limit], "length", None
        if self.plain_json:
            choice = {"text": text} if "prompt" in body else {"message": {"content": text}}
            return {"choices": [{**choice, "finish_reason": finish}], "usage": {"prompt_tokens": 90}}
        events = [self._event(request.path, None, piece) for piece in _pieces(self.reasoning)]
        events += [self._event(request.path, piece, None) for piece in _pieces(text)]
        events += {
            "finish": self._finish(request.path, finish, stop),
            "abort": [{"choices": [{"finish_reason": "abort"}]}],
            "error": [{"error": "out of memory" if self.kind == "ollama" else {"message": "out of memory"}}],
        }.get(self.ending, [])
        return await self._stream(request, events)

    def _event(self, path, text, reasoning):
        return {
            "/v1/completions": {"choices": [{"text": text, "finish_reason": None}]},
            "/v1/chat/completions": {"choices": [{"delta": {"content": text, self.reasoning_field: reasoning}}]},
            "/completion": {"content": text, "stop": False},
            "/api/generate": {"response": text or "", "thinking": reasoning, "done": False},
            "/api/chat": {"message": {"content": text or "", "thinking": reasoning}, "done": False},
        }[path]

    def _finish(self, path, finish, stop):
        if path == "/completion":
            why = {"stop_type": "limit" if finish == "length" else "word" if stop else "eos"}
            counts = {"tokens_evaluated": 90, "tokens_predicted": 12, "timings": {"cache_n": 64}}
            return [{"content": "", "stop": True, "stopping_word": stop or "", **why, **counts}]
        if self.kind == "ollama":
            return [{"response": "", "done": True, "done_reason": finish, "prompt_eval_count": 90, "eval_count": 12}]
        which = {"vllm": {"stop_reason": stop}, "sglang": {"matched_stop": stop or 2}}.get(self.kind, {})
        usage = {"prompt_tokens": 90, "completion_tokens": 12, "prompt_tokens_details": {"cached_tokens": 64}}
        return [{"choices": [{"finish_reason": finish, **which}]}, {"choices": [], "usage": usage}]

    async def _stream(self, request, events):
        lines = [json.dumps(event, ensure_ascii=False) for event in events]
        if self.kind == "ollama":
            kind, text = "application/x-ndjson", "".join(f"{line}\n" for line in lines)
        else:
            lines += ["[DONE]"] * (self.ending == "finish")
            kind, text = "text/event-stream", ": keep-alive\n\n" + "".join(f"data: {line}\r\n\r\n" for line in lines)
        response, data = web.StreamResponse(headers={"Content-Type": kind}), text.encode(errors="backslashreplace")
        await response.prepare(request)
        try:
            for start in range(0, len(data), self.write_size):
                await response.write(data[start : start + self.write_size])
                await asyncio.sleep(0)
            if self.ending == "reset":
                request.transport.abort()
            if self.ending == "silence":
                await asyncio.Future()
        except (asyncio.CancelledError, ConnectionError):
            self.hung_up.set()
            raise
        return response


def _pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]
