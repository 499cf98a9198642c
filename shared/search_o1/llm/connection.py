"""HTTP with one model server, and what each of its failures means."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import aiohttp
from yarl import URL

from search_o1.core.text import clean
from search_o1.errors import ContextOverflow, Glitch, Outage, Refusal, StepError
from search_o1.http import retry_after
from search_o1.settings import PREFIX

Json = dict[str, Any]

_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=10)
_OVERFLOW = re.compile(
    r"(maximum|model's) (context|model|allowed) length|context_length_exceeded|exceed\w*[^.]{0,30}context"
    r"|(prompt|input) (is )?too long|input token count",
    re.IGNORECASE,
)
_TOO_LARGE = re.compile("request too large", re.IGNORECASE)
_BUSY = re.compile(r"queue is full|server busy|loading model", re.IGNORECASE)
_NO_CREDIT = re.compile(r"insufficient.(quota|credit|balance)|credit balance", re.IGNORECASE)


class Rejected(Refusal):
    """The server objects to the request's route or content. Another form of the request may work."""

    def __init__(self, cause: str, status: int, detail: str) -> None:
        super().__init__(cause)
        self.status, self.detail = status, detail


class NoUpstream(Outage):
    """A proxy answers in place of the server."""


@dataclass(frozen=True)
class Patience:
    """Seconds of silence before a socket is given up."""

    first: float
    """Covers the server's queue, the loading of the model and the reading of the prompt."""
    between: float


class Connection:
    """A route that starts with a slash is on the server's root; any other is under its OpenAI-style base."""

    def __init__(
        self, http: aiohttp.ClientSession, url: str, key: str | None, redact: Callable[[str], str], setting: str
    ) -> None:
        address = URL(url)
        self._http, self._redact = http, redact
        self._base = address if address.path.strip("/") else address.with_path("/v1")
        self._root = self._base.with_path(self._base.path.rstrip("/").removesuffix("/v1"))
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.name = f"The model server at {address.origin()}"
        self.setting = PREFIX + setting
        """The stem of the settings that name this server, for errors."""

    async def call(self, route: str, body: Json | None = None, seconds: float = 30) -> Any:
        async with self._request(route, body, seconds) as (response, _):
            text = await response.text(errors="replace")
        try:
            return json.loads(text)
        except ValueError:
            raise self._fault(404, "the reply is not JSON") from None

    async def optional(self, route: str, body: Json | None = None, seconds: float = 30) -> Json:
        """The reply of a route that the server may lack, or may not offer for this model. Empty if so."""
        with suppress(Refusal):
            if isinstance(reply := await self.call(route, body, seconds), dict):
                return reply
        return {}

    async def stream(self, route: str, body: Json, patience: Patience, on_event: Callable[[Json], bool]) -> None:
        """Pass on server-sent events, JSON lines or one JSON body. Hang up when `on_event` returns True."""
        now, seconds, rest = asyncio.get_running_loop().time, patience.first, b""
        async with self._request(route, body, seconds) as (response, silence):
            if response.content_type == "application/json":
                on_event(self._event(await response.read()))
                return
            while True:
                data = await response.content.readany()
                *lines, rest = (rest + (data or b"\n")).split(b"\n")
                for line in lines:
                    if (payload := line.removeprefix(b"data:").lstrip()).startswith(b"{"):
                        seconds = patience.between
                        if on_event(self._event(payload)):
                            response.close()
                            return
                    elif line.startswith(b"error:"):
                        raise self._fault(200, line.removeprefix(b"error:").decode(errors="replace"))
                if not data:
                    return
                silence.reschedule(now() + seconds)

    def _event(self, payload: bytes) -> Json:
        text = payload.decode(errors="replace")
        try:
            event: Json = json.loads(text)
            if event.get("error") or event.get("object") == "error":
                raise self._fault(200, text)
        except (ValueError, AttributeError):
            raise Glitch(f"{self.name} sent a broken reply.") from None
        return event

    @asynccontextmanager
    async def _request(
        self, route: str, body: Json | None, seconds: float
    ) -> AsyncIterator[tuple[aiohttp.ClientResponse, asyncio.Timeout]]:
        try:
            async with asyncio.timeout(seconds) as silence, await self._send(route, body) as response:
                if response.status != 200:
                    raise self._fault(response.status, await response.text(errors="replace"), response)
                yield response, silence
        except aiohttp.ClientSSLError as error:
            raise Refusal(f"{self.name} failed TLS: {error.__cause__}. Check {self.setting}_URL.") from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            raise Outage(f"{self.name} cannot be reached. Start it, or check {self.setting}_URL.") from None
        except TimeoutError:
            raise Glitch(f"{self.name} went silent.") from None
        except aiohttp.ClientError as error:
            raise Glitch(f"{self.name} dropped the connection ({type(error).__name__}).") from None

    async def _send(self, route: str, body: Json | None) -> aiohttp.ClientResponse:
        path, _, query = route.partition("?")
        url = ((self._root if path.startswith("/") else self._base) / path.lstrip("/")).with_query(query)
        request = self._http.get if body is None else self._http.post
        send = partial(request, url, json=body, headers=self._headers, timeout=_TIMEOUT, allow_redirects=False)
        # llama.cpp closes a connection after a stream without saying so, and the next request may already be on it.
        with suppress(aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, aiohttp.ClientConnectionResetError):
            return await send()
        return await send()

    def _fault(self, status: int, body: str, response: aiohttp.ClientResponse | None = None) -> StepError:
        message, code = _error(body)
        detail = " ".join(self._redact(clean(message)).split())[:400].rstrip(".")
        cause = (
            f"{self.name} {'reported an error' if status == 200 else f'answered {status}'}: {detail or 'no reason'}."
        )
        # A router relays its upstream's status inside a 200.
        if status == 200 and str(code) in ("401", "402", "429", "503", "504", "529"):
            status = int(code)
        if status == 402 or _NO_CREDIT.search(body):
            return Refusal(f"{cause} Add credit to the account of {self.setting}_API_KEY.")
        # A prompt over the account's tokens a minute gets a 429, but no wait will let it through.
        if status == 413 or (_TOO_LARGE if status == 429 else _OVERFLOW).search(body):
            return ContextOverflow(cause)
        if status in (429, 503, 529) or _BUSY.search(body):
            return Outage(cause, retry_after(response.headers) if response else None)
        if status in (502, 504):
            return NoUpstream(cause)
        if status in (401, 403):
            return Refusal(f"{cause} Check {self.setting}_API_KEY.")
        if status in (200, 408) or (status >= 500 and status != 501):
            return Glitch(cause)
        also = "the job's sampling" if status in (400, 422) else f"{self.setting}_URL"
        return Rejected(f"{cause} Check {self.setting} and {also}.", status, detail)


def _error(body: str) -> tuple[str, Any]:
    """The message and code, from any of the shapes that servers give an error."""
    with suppress(ValueError, AttributeError):
        reply = json.loads(body)
        error = reply.get("error") or reply
        if not isinstance(error, dict):
            return str(error), None
        param = f" ({error['param']})" if error.get("param") else ""
        return f"{error.get('message') or body}{param}", error.get("code")
    return body, None
