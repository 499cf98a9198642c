"""`search-o1 index`"""

from collections import Counter
from functools import partial
from pathlib import Path

import click
from rich.console import Console
from rich.progress import track

from search_o1.cli.output import inert, json_option, print_json
from search_o1.client import Client
from search_o1.client.collections import IndexReport
from search_o1.errors import UserError


@click.command("index")
@click.argument("paths", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--collection", "-c", required=True, metavar="NAME", help="It is created if need be.")
@click.option("--prune", is_flag=True, help="Delete documents whose files are gone from these folders.")
@json_option
def command(paths: tuple[str, ...], collection: str, prune: bool, as_json: bool) -> None:
    """Put PDF, HTML, Markdown, text, DOCX and JSON Lines files in a collection that jobs can search.

    PATHS are files or folders. Run it again to upload what has changed. If a file cannot be read, the rest are still
    indexed and the exit status is 1.
    """
    console = Console(stderr=True)
    progress = partial(track, description="Indexing", console=console, transient=True, disable=not console.is_terminal)
    with Client() as client:
        report = client.collections.add_files(collection, paths, prune=prune, progress=progress)
    if as_json:
        print_json(report)
    else:
        _describe(report)
    if report.failed:
        raise SystemExit(1)
    if not (report.added or report.updated or report.unchanged or report.pruned or report.missing):
        raise UserError("Found no PDF, HTML, Markdown, text, DOCX or JSON Lines file to index.")


def _describe(report: IndexReport) -> None:
    for path, cause in report.failed.items():
        click.echo(inert(f"{path}: {cause}"), err=True)
    counts = [f"{len(getattr(report, outcome))} {outcome}" for outcome in ("added", "updated", "unchanged")]
    counts += [f"{len(paths)} {outcome}" for outcome in ("pruned", "failed") if (paths := getattr(report, outcome))]
    click.echo(f"{report.collection}: {', '.join(counts)}.")
    if report.unsupported:
        kinds = Counter(Path(path).suffix.lower() or "no suffix" for path in report.unsupported)
        commonest = ", ".join(f"{kind}: {count}" for kind, count in kinds.most_common(5))
        click.echo(inert(f"Skipped as unsupported: {len(report.unsupported)} ({commonest})."))
    if report.missing:
        click.echo(f"Gone from disk but still in the collection: {len(report.missing)}. --prune deletes them.")
