"""The web page: its files, and the HTML that it shows for Markdown."""

from pathlib import Path
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Body, FastAPI, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse

from search_o1.gateway.access import Reader
from search_o1.gateway.problems import Problem

MAX_MARKDOWN_CHARS = 100_000
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types rendered"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cache-Control": "no-cache",
}
FILES = {path.name: path for path in Path(__file__).with_name("static").iterdir()}


def install(app: FastAPI) -> None:
    router = APIRouter(include_in_schema=False)
    # Rendering holds the interpreter lock, so more at once would only slow the API.
    one_at_a_time = CapacityLimiter(1)

    @router.get("/")
    async def index() -> Response:
        return await static("index.html")

    @router.get("/static/{name}")
    async def static(name: str) -> Response:
        if name not in FILES:
            raise Problem(404, f"There is no file named {name}.")
        return FileResponse(FILES[name], headers=HEADERS)

    @router.get("/docs")
    def docs() -> Response:
        """Swagger UI comes from another host, so a sandbox keeps it from the key that the page stores."""
        options: dict[str, object] = {"spec": app.openapi(), "supportedSubmitMethods": [], "validatorUrl": None}
        page = get_swagger_ui_html(openapi_url="", title=app.title, swagger_ui_parameters=options)
        page.headers["Content-Security-Policy"] = "sandbox allow-scripts"
        return page

    @router.post("/render")
    async def render(text: Annotated[str, Body(embed=True, max_length=MAX_MARKDOWN_CHARS)], _: Reader) -> str:
        return await to_thread.run_sync(_to_html, text, limiter=one_at_a_time)

    app.include_router(router)


def _to_html(text: str) -> str:
    from search_o1.gateway.markup import to_html  # a gateway that nobody browses never loads the libraries

    return to_html(text)
