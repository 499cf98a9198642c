"""HTTP calls to the gateway, with failures turned into one clear line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from search_o1.errors import UserError


class ApiError(UserError):
    """The gateway answered with a problem document."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Unreachable(UserError):
    """The gateway did not answer. Jobs that it had accepted go on."""


class Transport:
    def __init__(self, url: str, api_key: str) -> None:
        self.url = url.rstrip("/")
        # A proxy cannot reach this machine's loopback, and must not see its key.
        local = httpx.URL(self.url).host in ("127.0.0.1", "localhost", "::1")
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {api_key}"},
            timeout=90,
            trust_env=not local,
            verify=self.url.startswith("https") or not local,  # loading certificates takes 20 ms
        )

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self.stream(method, path, **options) as reply:
            reply.read()
            return reply

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as reply:
                if not reply.is_success:
                    raise ApiError(reply.status_code, self._detail(reply))
                yield reply
        except httpx.TransportError as error:
            advice = "Start one with `search-o1 up`, or set SEARCH_O1_URL."
            raise Unreachable(f"No gateway answers at {self.url} ({error}). {advice}") from None

    def close(self) -> None:
        self._http.close()

    def _detail(self, reply: httpx.Response) -> str:
        reply.read()
        if reply.headers.get("content-type") == "application/problem+json":
            return str(reply.json()["detail"])
        return f"{self.url} answered {reply.status_code} {reply.reason_phrase}. Is SEARCH_O1_URL the gateway?"
