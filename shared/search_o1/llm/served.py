"""One model on a server: what it is, and one generation from it."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Literal, Self

from search_o1.core.models import Completion, Model, Sampling
from search_o1.core.parsing import is_thinking
from search_o1.core.steps import Generate
from search_o1.core.text import estimate_tokens
from search_o1.errors import Glitch, Refusal
from search_o1.llm import families
from search_o1.llm.backends import BACKENDS, Chat, Offer
from search_o1.llm.connection import Connection, Json, Rejected
from search_o1.llm.reply import Reply
from search_o1.llm.turns import Frame, Turns, chat_turns, slots, split_open_turn

DEFAULT_CONTEXT = 32_768
_HARMONY = "<|start|>assistant"


class Served:
    model: Model

    def __init__(self, offer: Offer, backend: Chat) -> None:
        self.offer, self._backend = offer, backend
        self._raw = False
        self._frames: dict[tuple[tuple[str, ...], bool], Frame] = {}
        self._rendering = asyncio.Lock()

    @classmethod
    async def load(cls, server: Connection, offer: Offer, context: int | None) -> Self:
        backend = BACKENDS[offer.backend](offer, context)
        await backend.inspect(server)
        served, names = cls(offer, backend), f"{offer.name} {offer.source}"
        family, frame = families.family(names), await served._frame(server, ("user",), thinking=True)
        # gpt-oss thinks in channels, not tags, and only the server's chat route takes those apart.
        served._raw = frame is not None and not frame.text.endswith(_HARMONY)
        served.model = Model(
            name=offer.name,
            backend=offer.backend,
            context_tokens=backend.context or DEFAULT_CONTEXT,
            sampling=family.sampling,
            # A prefill passes through the template, and a thinking model's template rewrites it.
            continues=served._raw or (backend.prefills and frame is None and not family.thinks),
            opens_thinking=frame is not None and frame.opens_thinking,
            parameters=backend.parameters or families.parameters(names),
        )
        return served

    async def generate(self, server: Connection, step: Generate, on_text: Callable[[str], bool] | None) -> Completion:
        turns, begun = split_open_turn(step.messages)
        if self._raw:
            frame = await self._frame(server, tuple(turn["role"] for turn in turns), step.thinking)
            if frame is None:
                raise Glitch(f"{server.name} did not apply the chat template of {self.model.name}.")
            prompt = frame.fill(turns) + begun
            route, body = self._backend.raw(step, prompt)
            opened = frame.opens_thinking
        else:
            opened = False
            if not self.model.continues:
                turns, begun = chat_turns(step.messages), ""
            sent: Turns = [*turns, {"role": "assistant", "content": begun}] if begun else turns
            prompt = json.dumps(sent, ensure_ascii=False)
            route, body = self._backend.chat(step, sent)

        reply = Reply(on_text, thinking=is_thinking(begun, opened=opened))
        body = await self._stream(server, route, body, reply)
        output = "".join(reply.pieces)
        return Completion(
            model=self.model.name,
            prompt=prompt,
            output=output,
            finish=_finish(server, reply),
            sampling=_as_sent(step.sampling, body) if self.model.backend == "chat" else step.sampling,
            max_tokens=body.get("max_tokens") or body.get("max_completion_tokens") or step.max_tokens,
            prompt_tokens=reply.prompt_tokens or estimate_tokens(prompt),
            output_tokens=reply.output_tokens or estimate_tokens(output),
            cached_tokens=reply.cached_tokens or 0,
        )

    async def _stream(self, server: Connection, route: str, body: Json, reply: Reply) -> Json:
        """Fill in the reply, and return the request that the server took."""

        def on_event(event: Json) -> bool:
            self._backend.read(event, reply)
            return reply.finish == "cut"

        while True:
            try:
                await server.stream(route, body, self._backend.patience, on_event)
                return body
            except Rejected as error:
                if (plainer := self._backend.amend(body, error)) is None:
                    raise
                body = plainer

    async def _frame(self, server: Connection, roles: tuple[str, ...], thinking: bool) -> Frame | None:
        if frame := self._frames.get((roles, thinking)):
            return frame
        async with self._rendering:
            for system_role in (True, False) if "system" in roles else (True,):
                if (roles, thinking) not in self._frames:
                    text = await self._backend.render(server, slots(roles, system_role), thinking)
                    if frame := Frame.parse(text or "", len(roles), thinking):
                        self._frames[roles, thinking] = frame
        return self._frames.get((roles, thinking))


def _finish(server: Connection, reply: Reply) -> Literal["stop", "length", "cut"]:
    match reply.finish:
        case "cut":
            return "cut"
        case "length" | "max_tokens":
            return "length"
        case "content_filter":
            raise Refusal(f"{server.name} withheld the reply under its content filter.")
        case None | "abort" | "error" | "insufficient_system_resource":
            raise Glitch(f"{server.name} ended its reply before the model had finished.")
    return "stop"


def _as_sent(sampling: Sampling, body: Json) -> Sampling:
    return replace(sampling, **{name: body.get(name) for name in asdict(sampling)})
