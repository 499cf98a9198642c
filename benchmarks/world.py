"""A vLLM server, SearXNG and a web of a hundred sites, on loopback."""

import asyncio
import json
import multiprocessing
import sys
from collections import Counter
from typing import Any

import uvloop
from aiohttp import web

from benchmarks.gpu import CHARS_PER_TOKEN, CONTEXT_TOKENS, Gpu, Sequence, count_tokens
from benchmarks.script import Page, Script

MODEL = "simulated-32b"
SITES = [f"127.0.0.{n}" for n in range(2, 102)]

Json = dict[str, Any]


class World:
    def __init__(self, script: Script, gpu: Gpu, port: int) -> None:
        self._script, self._gpu, self._port = script, gpu, port
        self._calls: Counter[str] = Counter()
        self._pages: list[Page] = []
        self._token_ids: dict[str, int] = {}

    def run(self) -> None:
        uvloop.run(self._serve())

    async def _serve(self) -> None:
        app = web.Application(client_max_size=2**24)
        app.add_routes(
            [
                web.get("/v1/models", self._models),
                web.post("/v1/completions", self._complete),
                web.post("/tokenize", self._tokenize),
                web.post("/detokenize", self._detokenize),
                web.get("/search", self._search),
                web.get("/page/{number}", self._page),
                web.get("/totals", self._totals),
            ]
        )
        runner = web.AppRunner(app, handler_cancellation=True, access_log=None)
        await runner.setup()
        for host in [*SITES, "127.0.0.1"]:
            await web.TCPSite(runner, host, self._port, backlog=1024).start()
        if parent := multiprocessing.parent_process():  # end with it, even if it is killed
            asyncio.get_running_loop().add_reader(parent.sentinel, sys.exit)
        await self._gpu.run()

    async def _models(self, _: web.Request) -> web.Response:
        return web.json_response({"data": [{"id": MODEL, "owned_by": "vllm", "max_model_len": CONTEXT_TOKENS}]})

    async def _tokenize(self, request: web.Request) -> web.Response:
        turns = (f"<|im_start|>{m['role']}\n{m['content']}<|im_end|>\n" for m in (await request.json())["messages"])
        text, ids = "".join(turns) + "<|im_start|>assistant\n", self._token_ids
        tokens = [ids.setdefault(text[i : i + CHARS_PER_TOKEN], len(ids)) for i in range(0, len(text), CHARS_PER_TOKEN)]
        return web.json_response({"count": len(tokens), "max_model_len": CONTEXT_TOKENS, "tokens": tokens})

    async def _detokenize(self, request: web.Request) -> web.Response:
        tokens, pieces = (await request.json())["tokens"], list(self._token_ids)
        return web.json_response({"prompt": "".join(pieces[token] for token in tokens)})

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        if (room := CONTEXT_TOKENS - count_tokens(body["prompt"])) <= 0:
            message = f"This model's maximum context length is {CONTEXT_TOKENS} tokens."
            return web.json_response({"error": {"message": message}}, status=400)
        output, ending = _limited(self._script.reply(body["prompt"]), body, min(room, body["max_tokens"]))
        sequence = Sequence(body["prompt"], output, body.get("priority", 0))
        self._calls["model_calls"] += 1
        self._gpu.submit(sequence)
        try:
            stream, sent, done = web.StreamResponse(headers={"content-type": "text/event-stream"}), 0, False
            await stream.prepare(request)
            while not done:
                await sequence.progress.wait()
                sequence.progress.clear()
                done, end = sequence.done, sequence.decoded * CHARS_PER_TOKEN
                await stream.write(_event({"choices": [{"text": output[sent:end], **(ending if done else {})}]}))
                sent = end
            usage = {
                "prompt_tokens": sequence.prompt_tokens,
                "completion_tokens": sequence.output_tokens,
                "prompt_tokens_details": {"cached_tokens": sequence.cached},
            }
            await stream.write_eof(_event({"choices": [], "usage": usage}) + b"data: [DONE]\n\n")
            return stream
        finally:
            sequence.aborted = not sequence.done

    async def _search(self, request: web.Request) -> web.Response:
        self._calls["searches"] += 1
        await asyncio.sleep(self._script.search_delay_s)
        first, pages = len(self._pages), self._script.results(request.query["q"])
        self._pages += pages
        hits = [
            {"url": f"http://{SITES[n % len(SITES)]}:{self._port}/page/{n}", "title": p.title, "content": p.snippet}
            for n, p in enumerate(pages, first)
        ]
        return web.json_response({"results": hits})

    async def _page(self, request: web.Request) -> web.Response:
        self._calls["page_fetches"] += 1
        page = self._pages[int(request.match_info["number"])]
        await asyncio.sleep(page.delay_s)
        text = page.html() if page.status == 200 else "<title>Just a moment...</title>"
        return web.Response(text=text, status=page.status, content_type="text/html")

    async def _totals(self, _: web.Request) -> web.Response:
        return web.json_response({**self._calls, **self._gpu.totals})


def _limited(text: str, body: Json, max_tokens: int) -> tuple[str, Json]:
    """The output, and the reasons for ending, that vLLM would give."""
    if stop := min((s for s in body.get("stop", ()) if s in text), key=text.index, default=None):
        text = text[: text.index(stop)]
    if count_tokens(text) > max_tokens:
        return text[: max_tokens * CHARS_PER_TOKEN], {"finish_reason": "length"}
    return text, {"finish_reason": "stop", "stop_reason": stop}


def _event(data: Json) -> bytes:
    return f"data: {json.dumps(data)}\n\n".encode()
