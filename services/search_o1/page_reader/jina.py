"""A client of Jina Reader, which renders a page in a browser and returns Markdown."""

import re

import aiohttp
from pydantic import BaseModel, ValidationError
from yarl import URL

from search_o1.core.text import clean
from search_o1.documents import Document
from search_o1.page_reader.bodies import read_whole
from search_o1.page_reader.failures import PageError
from search_o1.settings import Settings

_ADVICE = {
    401: "; check SEARCH_O1_JINA_API_KEY",
    402: "; the account is out of credit",
    429: "; it is rate-limited, and SEARCH_O1_JINA_API_KEY raises the limit",
}


class _Data(BaseModel):
    title: str | None = None
    url: str | None = None
    content: str | None = None
    warning: str | None = None


class _Reply(BaseModel):
    data: _Data


async def read_with_jina(session: aiohttp.ClientSession, settings: Settings, url: URL) -> tuple[Document, URL]:
    """The page, and the URL that Jina says it came from."""
    headers = {"Accept": "application/json", "X-Retain-Images": "none", "X-Retain-Links": "text"}
    if settings.jina_api_key:
        headers["Authorization"] = f"Bearer {settings.jina_api_key.get_secret_value()}"
    try:
        async with session.post(str(settings.jina_url), json={"url": str(url)}, headers=headers) as response:
            if response.status != 200:
                raise PageError("status", f"Jina Reader gave HTTP {response.status}{_ADVICE.get(response.status, '')}")
            data = _Reply.model_validate_json(await read_whole(response)).data
    except aiohttp.ClientError:
        raise PageError("connection", "Jina Reader cannot be reached; check SEARCH_O1_JINA_URL") from None
    except ValidationError:
        raise PageError("unreadable", "Jina Reader's reply holds no page") from None
    # The site's own errors come inside a 200, with the error page as the content.
    if status := re.search(r"returned error (\d{3})", data.warning or ""):
        raise PageError("status", f"HTTP {status[1]}")
    if "captcha" in (data.warning or "").lower():
        raise PageError("challenge", "the site asks for a CAPTCHA")
    if not (text := clean(data.content or "").strip()):
        raise PageError("unreadable", "it holds no text")
    return Document(clean(data.title or "")[:300], text), URL(data.url or url)
