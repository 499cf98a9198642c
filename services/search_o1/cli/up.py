"""`search-o1 up`"""

import signal
import sys
import time
from contextlib import suppress

import click

from search_o1.settings import Settings


@click.command("up")
@click.option("--port", type=click.IntRange(1, 65535), default=8080, show_default=True, help="The gateway's port.")
def command(port: int) -> None:
    """Run the whole stack on this machine, until Ctrl-C.

    It starts its own Postgres, Redis and model server, unless SEARCH_O1_DATABASE_URL, SEARCH_O1_REDIS_URL or
    SEARCH_O1_MODEL_URL names one. Data and logs are kept in SEARCH_O1_HOME.
    """
    from search_o1.local.stack import run_stack

    settings = Settings.load()
    interrupt_once()
    with suppress(KeyboardInterrupt), run_stack(port) as stack:
        # A key that the user chose may be in use elsewhere, so it stays out of whatever captures this output.
        key = "$SEARCH_O1_API_KEY" if settings.api_key else stack.api_key
        click.echo(f"""search-o1 is ready. Ctrl-C stops it.

  URL       {stack.url}
  Key       {key}
  Web page  {stack.url}/#key={key}
  Logs      {settings.home / "logs"}

In another terminal, run `search-o1 ask "QUESTION"`, or:

  curl {stack.url}/v1/jobs -H "Authorization: Bearer {key}" -H "Content-Type: application/json" \\
    -d '{{"question": "Who designed the building that houses the Mona Lisa?"}}'
""")
        while True:
            time.sleep(3600)


def interrupt_once() -> None:
    """Treat SIGTERM like Ctrl-C, and let no second signal cut the orderly stop short."""
    numbers = signal.SIGINT, signal.SIGTERM

    def interrupt(*_: object) -> None:
        for number in numbers:
            signal.signal(number, lambda *_: None)
        print("Stopping.", file=sys.stderr)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, interrupt)
