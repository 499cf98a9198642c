"""Measure search-o1 on a simulated GPU and web. docs/performance.md has the method.

\b
gpu    a batch of questions, in each profile side by side
solo   the same, one question at a time
load   jobs a second, CPU and memory, with an instant model and web
calls  each endpoint and command, with many jobs stored
"""

from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from typing import get_args

import click

from benchmarks import calls, questions, suites
from benchmarks.recall import File
from search_o1.core.request import Profile
from search_o1.errors import UserError
from search_o1.settings import Settings

COUNTS = {"gpu": 80, "solo": 10, "load": 500, "calls": 100_000}
POOL = 250


@click.command(help=__doc__)
@click.argument("suite", type=click.Choice(list(COUNTS)), default="gpu")
@click.option("--count", type=click.IntRange(1), help=f"Questions, jobs a round or jobs stored. By default: {COUNTS}")
@click.option("--musique", type=File, help="MuSiQue's JSON Lines, gzipped or not, in place of made-up questions.")
@click.option("--profile", "profiles", type=click.Choice(get_args(Profile)), multiple=True, default=get_args(Profile))
@click.option("--seed", default=0)
@click.option("--set", "pairs", nargs=2, multiple=True, metavar="NAME VALUE", help="Such as max_active_jobs 64.")
def main(
    suite: str,
    count: int | None,
    musique: Path | None,
    profiles: tuple[str, ...],
    seed: int,
    pairs: tuple[tuple[str, str], ...],
) -> None:
    count, settings = count or COUNTS[suite], dict(pairs)
    if unknown := settings.keys() - Settings.model_fields.keys():
        raise click.BadParameter(f"there is no setting named {min(unknown)}.", param_hint="--set")
    try:
        if suite in ("load", "calls"):
            for line in (suites.load if suite == "load" else calls.measure)(count, settings):
                click.echo(line)
            return
        pool = questions.musique(musique, seed) if musique else questions.generated(max(count, POOL), seed)
        click.echo(f"{min(count, len(pool))} questions on a simulated GPU. For 80, `paper` takes about 9 minutes.")
        run = partial(suites.answering, pool, count, seed, solo=suite == "solo", settings=settings)
        with ThreadPoolExecutor(len(profiles)) as threads:
            for report in as_completed([threads.submit(run, profile) for profile in profiles]):
                click.echo(report.result())
    except UserError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
