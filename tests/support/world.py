"""The outside world on loopback: a vLLM server, SearXNG and a few pages.

Its model knows nothing. It answers `question(n)` with `answer(n)` only if both searches' findings come back to it.
"""

import asyncio
import json
import re
from collections import Counter
from datetime import UTC, datetime
from threading import Thread

from aiohttp import web

from search_o1.core.markers import QUERY
from search_o1.local.child import free_port

MODEL = "scripted-32b"


def question(n):
    return f"Where was the founder of Firm{n} born?"


def answer(n):
    return f"Town{n}"


def fact(subject):
    kind, n = re.fullmatch(r"(\D+)(\d+)", subject).groups()
    return f"Firm{n} was founded by Person{n}." if kind == "Firm" else f"Person{n} was born in Town{n}."


def reply(prompt):
    if "Final Information" in prompt:
        subject = re.findall(r"(?:Firm|Person)\d+", prompt)[-1]
        found = fact(subject) if fact(subject) in prompt else "No helpful information found."
        return f"Let me look through the pages.\n**Final Information**\n{found}"
    if prompt.endswith("\\boxed{"):
        return "unknown}"
    if not (asked := re.findall(r"Question: .*?(Firm\d+)", prompt)):
        return "I know this without searching. \\boxed{42}"
    if town := re.search(r"was born in (Town\d+)", prompt):
        return f"The founder was born in {town[1]}. \\boxed{{{town[1]}}}"
    if founder := re.search(r"was founded by (Person\d+)", prompt):
        return "Now the birthplace. " + QUERY.around(f"birthplace of {founder[1]}")
    return "I need the founder. " + QUERY.around(f"founder of {asked[-1]}")


class World:
    """Tests may set `reply`, `delay` (seconds before a model's output) and `search_reply` (a function, or None)."""

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {
            "model_url": f"{self.url}/v1",
            "search": "searxng",
            "searxng_url": self.url,
            "fetch_allow": "127.0.0.1/32",
        }
        self._loop = asyncio.new_event_loop()
        self._runner = None
        self.reset()

    def reset(self):
        self.reply, self.delay, self.search_reply, self.model_down = reply, 0.0, None, False
        self.prompts, self.queries, self.last_asked, self._open = Counter(), [], {}, set()

    @property
    def generating(self):
        """Calls under way, other than those from before the last reset."""
        return len(self._open)

    def __enter__(self):
        Thread(target=self._loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _start(self):
        app = web.Application(client_max_size=2**24)
        app.add_routes(
            [
                web.get("/v1/models", self._models),
                web.post("/tokenize", self._tokenize),
                web.post("/detokenize", self._detokenize),
                web.post("/v1/completions", self._complete),
                web.get("/search", self._search),
                web.get("/pages/{name}", self._page),
            ]
        )
        self._runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=1024).start()

    async def _models(self, _):
        return web.json_response({"data": [{"id": MODEL, "owned_by": "vllm", "max_model_len": 32768}]})

    async def _tokenize(self, request):
        body = await request.json()
        turns = "".join(f"<|im_start|>{m['role']}\n{m['content']}<|im_end|>\n" for m in body.get("messages", []))
        tokens = [ord(char) for char in body.get("prompt", f"{turns}<|im_start|>assistant\n")]
        return web.json_response({"count": len(tokens), "tokens": tokens, "max_model_len": 32768})

    async def _detokenize(self, request):
        return web.json_response({"prompt": "".join(map(chr, (await request.json())["tokens"]))})

    async def _complete(self, request):
        prompt = (await request.json())["prompt"]
        if self.model_down:
            return web.json_response({"error": {"message": "Loading model"}}, status=503)
        self.prompts[prompt] += 1
        self.last_asked[prompt] = datetime.now(UTC)
        self._open.add(call := object())
        try:
            output = self.reply(prompt)
            stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
            await stream.prepare(request)

            async def send(chunk):
                await stream.write(f"data: {json.dumps(chunk)}\n\n".encode())

            await send({"choices": [{"text": output[:10]}]})
            await asyncio.sleep(self.delay)
            if self.model_down:
                request.transport.abort()
                return stream
            await send({"choices": [{"text": output[10:], "finish_reason": "stop"}]})
            await send(
                {"choices": [], "usage": {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(output) // 4}}
            )
            await stream.write(b"data: [DONE]\n\n")
            return stream
        finally:
            self._open.discard(call)

    async def _search(self, request):
        self.queries.append(request.query["q"])
        if self.search_reply:
            return self.search_reply(request)
        names = [*re.findall(r"(?:Firm|Person)\d+", request.query["q"]), "weather"]
        hits = [{"url": f"{self.url}/pages/{name}", "title": name, "content": f"All about {name}."} for name in names]
        return web.json_response({"results": hits})

    async def _page(self, request):
        name = request.match_info["name"]
        said = "It will rain tomorrow." if name == "weather" else fact(name)
        filler = "".join(f"<p>Paragraph {n} of this page is about something else entirely.</p>" for n in range(30))
        page = f"<html><title>{name}</title><body><main><h1>{name}</h1><p>{said}</p>{filler}</main></body></html>"
        return web.Response(text=page, content_type="text/html")
