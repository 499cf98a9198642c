"""Each kind of server's dialect: how it states its facts, renders a template, takes a request and streams a reply."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import ClassVar
from urllib.parse import quote

from search_o1.core.markers import END_THINK, THINK
from search_o1.core.steps import Generate
from search_o1.errors import Glitch
from search_o1.llm.connection import Connection, Json, NoUpstream, Patience, Rejected
from search_o1.llm.reply import Reply
from search_o1.llm.turns import Turns

MAX_STOPS = 4
OLLAMA_CONTEXT = 16_384
"""Ollama allocates the whole context at once, and a model's own can need more memory than a laptop has."""

_UNCOMMON = ("top_k", "repetition_penalty", "seed", "stream_options")
_OPTIONAL = ("stop", "temperature", "top_p", *_UNCOMMON)
_UNSUPPORTED = re.compile(r"support|unknown|unrecogni|not (permitted|allowed)|only", re.IGNORECASE)
_TAG = re.compile(r"<[^<>\s]{1,40}>")


@dataclass(frozen=True)
class Offer:
    """A model as its server lists it."""

    backend: str
    name: str
    source: str = ""
    """Where the weights came from, which says more than an alias does."""
    context: int | None = None
    parameters: int | None = None
    version: object = None


def _sampling(step: Generate, penalty: str = "repetition_penalty") -> Json:
    fields = {**asdict(step.sampling), "stop": [stop for stop in step.stop if stop][:MAX_STOPS] or None}
    fields[penalty] = fields.pop("repetition_penalty")
    return {name: value for name, value in fields.items() if value is not None}


def _switch(thinking: bool) -> Json:
    """Qwen's templates read one name and DeepSeek's the other."""
    return {"chat_template_kwargs": {"enable_thinking": thinking, "thinking": thinking}}


class Chat:
    """Any OpenAI-style chat API. The others build on it, and fall back to it when they cannot render a template."""

    patience: ClassVar = Patience(300, 300)  # a hosted model may think unseen after its first event
    prefills: ClassVar = False

    def __init__(self, offer: Offer, context: int | None) -> None:
        self.name, self.parameters, self._limit = offer.name, offer.parameters, context
        self.context = self._within_limit(offer.context)
        self._unsupported: set[str] = set()

    def _within_limit(self, context: int | None) -> int | None:
        return min(filter(None, (context, self._limit)), default=None)

    async def inspect(self, server: Connection) -> None:
        """Learn what the listing does not say."""

    async def render(self, server: Connection, turns: Turns, thinking: bool) -> str | None:
        """These turns in the model's template, up to where the assistant speaks."""
        return None

    def raw(self, step: Generate, prompt: str) -> tuple[str, Json]:
        return "completions", {**self._fields(step), "prompt": prompt}

    def chat(self, step: Generate, turns: Turns) -> tuple[str, Json]:
        body = {**self._fields(step), "messages": turns}
        for name in self._unsupported & body.keys():
            body = _without(body, name)
        return "chat/completions", body

    def _fields(self, step: Generate) -> Json:
        stream = {"stream": True, "stream_options": {"include_usage": True}}
        return {"model": self.name, "max_tokens": step.max_tokens, **stream, **_sampling(step)}

    def amend(self, body: Json, error: Rejected) -> Json | None:
        """A plainer request to try after a rejection, if there is one."""
        if error.status not in (400, 422):
            return None
        named = [name for name in body if re.search(rf"\b{name}\b", error.detail)]
        if "max_tokens" in named and "max_completion_tokens" in error.detail:
            self._unsupported.add("max_tokens")
            return _without(body, "max_tokens")
        if length := next((name for name in ("max_tokens", "max_completion_tokens") if name in body), None):
            caps = [n for n in map(int, re.findall(r"\d+", error.detail)) if 256 <= n < body[length]]
            if caps and re.search(r"max_(completion_)?tokens", error.detail):
                return {**body, length: max(caps)}
        blamed = [name for name in named if name in _OPTIONAL]
        if _UNSUPPORTED.search(error.detail):  # otherwise the fault is in this job's value, not in the field
            self._unsupported.update(blamed)
        dropped = blamed or [name for name in _UNCOMMON if name in body] or _OPTIONAL
        plainer = {name: value for name, value in body.items() if name not in dropped}
        return plainer if plainer != body else None

    def read(self, event: Json, reply: Reply) -> None:
        if usage := event.get("usage"):
            reply.prompt_tokens, reply.output_tokens = usage.get("prompt_tokens"), usage.get("completion_tokens")
            reply.cached_tokens = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        for choice in event.get("choices") or ():
            message = choice.get("delta") or choice.get("message") or {}
            content = choice.get("text") or message.get("content")
            reply.add(
                _joined(content, "text"),
                message.get("reasoning") or message.get("reasoning_content") or _joined(content, "thinking"),
                choice.get("finish_reason"),
                choice.get("stop_reason") or choice.get("matched_stop"),
            )


def _joined(content: str | list[Json] | None, kind: str) -> str:
    """Content is a string, or a list of typed parts whose own content is again either."""
    if isinstance(content, list):
        return "".join(_joined(part.get(kind), "text") for part in content)
    return content if content and kind == "text" else ""


def _without(body: Json, name: str) -> Json:
    rest = {key: value for key, value in body.items() if key != name}
    return {**rest, "max_completion_tokens": body[name]} if name == "max_tokens" else rest


class SelfHosted(Chat):
    """A server that takes every field, so that a rejection is the job's fault and must be heard."""

    def chat(self, step: Generate, turns: Turns) -> tuple[str, Json]:
        route, body = super().chat(step, turns)
        if turns[-1]["role"] == "assistant":
            body |= {"continue_final_message": True, "add_generation_prompt": False}
        return route, body | _switch(step.thinking)

    def amend(self, body: Json, error: Rejected) -> Json | None:
        return None


class Vllm(SelfHosted):
    patience = Patience(180, 60)
    prefills = True

    async def render(self, server: Connection, turns: Turns, thinking: bool) -> str | None:
        if not (tokens := await self._tokens(server, turns, thinking)):
            return None
        text = await server.optional(
            "/detokenize", {"model": self.name, "tokens": tokens, "skip_special_tokens": False}
        )
        return text.get("prompt") or text.get("text")

    async def _tokens(self, server: Connection, turns: Turns, thinking: bool) -> list[int]:
        body = {"model": self.name, "messages": turns, "add_generation_prompt": True, **_switch(thinking)}
        return (await server.optional("/tokenize", body)).get("tokens") or []

    def raw(self, step: Generate, prompt: str) -> tuple[str, Json]:
        route, body = super().raw(step, prompt)
        return route, body | {"add_special_tokens": False}  # the template has written the BOS

    def _fields(self, step: Generate) -> Json:
        # With special tokens kept, include_stop_str_in_output would print the EOS too. `stop_reason` gives the stop.
        return super()._fields(step) | {"skip_special_tokens": False, "spaces_between_special_tokens": False}


class Sglang(Vllm):
    async def _tokens(self, server: Connection, turns: Turns, thinking: bool) -> list[int]:
        """SGLang adds a BOS to every raw prompt, so the template's own is left out."""
        tokens = await super()._tokens(server, turns, thinking)
        plain = await server.optional("/tokenize", {"model": self.name, "prompt": "a"})
        return tokens[1:] if tokens[:1] == plain.get("tokens", [])[:1] else tokens

    def _fields(self, step: Generate) -> Json:
        return super()._fields(step) | ({"top_k": -1} if step.sampling.top_k == 0 else {})  # its word for "off"


class LlamaCpp(SelfHosted):
    patience = Patience(1800, 300)  # on a CPU, one long prompt takes minutes and holds up the other slots

    async def inspect(self, server: Connection) -> None:
        props = await server.optional(f"/props?model={quote(self.name)}")
        self.context = self._within_limit((props.get("default_generation_settings") or {}).get("n_ctx"))

    async def render(self, server: Connection, turns: Turns, thinking: bool) -> str | None:
        body = {"model": self.name, "messages": turns, **_switch(thinking)}
        return (await server.optional("/apply-template", body)).get("prompt")

    def raw(self, step: Generate, prompt: str) -> tuple[str, Json]:
        # Special tokens are printed only if named. The instruction, which comes first, names every marker.
        tags = [THINK, END_THINK, *step.stop, *(tag for m in step.messages for tag in _TAG.findall(m.text))]
        body = {"prompt": prompt, "n_predict": step.max_tokens, "preserved_tokens": list(dict.fromkeys(tags))[:32]}
        min_p = {} if step.sampling.top_p is None else {"min_p": 0}  # its default would narrow the chosen top_p
        return "/completion", {"model": self.name, "stream": True, **body, **min_p, **_sampling(step, "repeat_penalty")}

    def read(self, event: Json, reply: Reply) -> None:
        if "choices" in event:
            return super().read(event, reply)
        finish = None
        if event.get("stop"):
            finish = "length" if event.get("stop_type") == "limit" else "stop"
            reply.prompt_tokens, reply.output_tokens = event.get("tokens_evaluated"), event.get("tokens_predicted")
            reply.cached_tokens = (event.get("timings") or {}).get("cache_n")
        return reply.add(event.get("content"), None, finish, event.get("stopping_word"))


class Ollama(SelfHosted):
    patience = LlamaCpp.patience

    async def inspect(self, server: Connection) -> None:
        shown = await server.call("/api/show", {"model": self.name})
        info = shown.get("model_info") or {}
        trained = next((value for key, value in info.items() if re.fullmatch(r"[^.]+\.context_length", key)), None)
        self.context = min(filter(None, (trained, self._limit or OLLAMA_CONTEXT)))
        self.parameters = info.get("general.parameter_count")
        self._thinks = "thinking" in (shown.get("capabilities") or ())
        self._stops = re.findall(r'^stop\s+"(.+)"$', shown.get("parameters") or "", re.MULTILINE)

    async def render(self, server: Connection, turns: Turns, thinking: bool) -> str | None:
        # This loads the model, so it too carries num_ctx. A version that lacks the flag generates one token instead.
        body = {"model": self.name, "messages": turns, "think": thinking and self._thinks, "stream": False}
        body |= {"_debug_render_only": True, "options": {"num_ctx": self.context, "num_predict": 1}}
        reply = await server.optional("/api/chat", body, self.patience.first)
        return (reply.get("_debug_info") or {}).get("rendered_template")

    def raw(self, step: Generate, prompt: str) -> tuple[str, Json]:
        # Here `think` only decides whether Ollama splits the output at think tags.
        return "/api/generate", {**self._fields(step), "prompt": prompt, "raw": True, "think": False}

    def chat(self, step: Generate, turns: Turns) -> tuple[str, Json]:
        return "/api/chat", {**self._fields(step), "messages": turns, "think": step.thinking and self._thinks}

    def _fields(self, step: Generate) -> Json:
        options = {"num_ctx": self.context, "num_predict": step.max_tokens, **_sampling(step, "repeat_penalty")}
        if "stop" in options:
            options["stop"] += self._stops  # ours would replace those that end the model's turn
        # By default a long prompt loses its beginning without a word.
        return {"model": self.name, "stream": True, "truncate": False, "shift": False, "options": options}

    def read(self, event: Json, reply: Reply) -> None:
        message, finish = event.get("message") or event, None
        if event.get("done"):
            finish = event.get("done_reason") or "stop"
            reply.prompt_tokens, reply.output_tokens = event.get("prompt_eval_count"), event.get("eval_count")
        reply.add(message.get("response") or message.get("content"), message.get("thinking"), finish)


BACKENDS: dict[str, type[Chat]] = {
    "vllm": Vllm,
    "sglang": Sglang,
    "llama.cpp": LlamaCpp,
    "ollama": Ollama,
    "chat": Chat,
}


async def detect(server: Connection, entry: Json) -> str:
    """The kind of server that lists this model."""
    owners = {"vllm": "vllm", "sglang": "sglang", "llamacpp": "llama.cpp"}
    if kind := owners.get(str(entry.get("owned_by"))):
        return kind
    if "max_model_len" in entry:  # vLLM under another owner's name
        return "vllm"
    with suppress(Glitch, NoUpstream):  # some hosts answer any unknown route with a 500 or 502
        if "version" in await server.optional("/api/version"):
            return "ollama"
    return "chat"
