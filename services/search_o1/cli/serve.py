from importlib import import_module

import click

from search_o1 import logs
from search_o1.core.steps import Stage
from search_o1.settings import Settings

WORKERS: dict[str, Stage] = {
    "reasoner": "reason",
    "searcher": "search",
    "page-reader": "read",
    "doc-reasoner": "refine",
}


@click.command()
@click.argument("service", type=click.Choice(["gateway", *WORKERS]))
@click.option("--host", default="127.0.0.1", show_default=True, help="Where the gateway and the metrics port listen.")
@click.option("--port", default=8080, show_default=True, type=click.IntRange(1, 65535))
def command(service: str, host: str, port: int) -> None:
    """Run one service until SIGTERM. `up` and the containers run these same commands."""
    settings = Settings.load()
    logs.configure(service, settings)
    # Imported here, so that each process loads only its own service.
    if service == "gateway":
        from search_o1.gateway import app

        app.serve(settings, host, port)
    else:
        from search_o1.worker import runner

        module = import_module(f"search_o1.{service.replace('-', '_')}.service")
        runner.serve(WORKERS[service], module.service, settings, host)
