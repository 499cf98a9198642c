"""`search-o1 read`."""

import asyncio
import re
from pathlib import Path

import click

from search_o1.cli.output import inert, json_option, print_json
from search_o1.documents import Document, Extractor, Unreadable
from search_o1.errors import UserError


@click.command()
@click.argument("source", metavar="FILE_OR_URL")
@json_option
def command(source: str, as_json: bool) -> None:
    """Print the text that a file or URL yields: HTML, PDF, DOCX, Markdown or plain text."""
    is_url = re.match(r"[a-z][a-z0-9+.-]*://", source, re.I)
    try:
        document = asyncio.run(_fetch(source) if is_url else _load(Path(source)))
    except Unreadable as error:
        raise UserError(inert(f"Cannot read {' '.join(source.splitlines())}: {error}.")) from None
    if as_json:
        print_json(document)
    else:
        click.echo(inert(document.text))


async def _load(path: Path) -> Document:
    try:
        data = await asyncio.to_thread(path.read_bytes)
    except OSError as error:
        raise Unreadable(str(error.strerror).lower()) from None
    async with Extractor() as extractor:
        return await extractor.extract(data, name=path.name)


async def _fetch(url: str) -> Document:
    # Imported here, because a file needs neither HTTP nor settings.
    from search_o1.page_reader.failures import PageError
    from search_o1.page_reader.fetcher import Domains, open_fetcher
    from search_o1.settings import Settings

    async with open_fetcher(Settings.attach()) as fetcher:
        try:
            return await fetcher.fetch(url, Domains())
        except PageError as error:
            raise Unreadable(str(error)) from None
