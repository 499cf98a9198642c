"""Reads a reply's body within a limit."""

import aiohttp

from search_o1.documents.formats import is_container
from search_o1.page_reader.failures import PageError

MAX_PAGE_BYTES = 8_000_000
MAX_FILE_BYTES = 30_000_000


async def read_start(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """Up to `limit` more bytes of the body, counted after decompression."""
    chunks = []
    while limit and (chunk := await response.content.read(min(limit, 2**16))):
        chunks.append(chunk)
        limit -= len(chunk)
    return b"".join(chunks)


async def read_whole(response: aiohttp.ClientResponse) -> bytes:
    start = await read_start(response, 2**16)
    limit = MAX_FILE_BYTES if is_container(start) else MAX_PAGE_BYTES
    if (response.content_length or 0) <= limit:
        body = start + await read_start(response, limit + 1 - len(start))
        if len(body) <= limit:
            return body
    raise PageError("unreadable", f"it is larger than {limit // 10**6} MB")
