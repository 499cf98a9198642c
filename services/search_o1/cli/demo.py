"""`search-o1 demo`"""

import shlex
import shutil
import sys
from pathlib import Path

import click
from pydantic_core import to_json

from search_o1.cli.ask import watch
from search_o1.cli.output import inert, json_option
from search_o1.cli.up import interrupt_once
from search_o1.client import Client
from search_o1.errors import UserError
from search_o1.local.programs import say
from search_o1.settings import Settings

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# No word of the question is in the document that holds the answer, so one search cannot find it.
QUESTION = "What is the birthplace of the founder of Brindle Ferries?"
CORPUS = Path(__file__).parents[1] / "local" / "corpus"


@click.command("demo")
@click.argument("question", default=QUESTION)
@json_option
def command(question: str, as_json: bool) -> None:
    """Answer QUESTION with a small model on this machine, then stop.

    The model searches a dozen short documents about the invented town of Varnmouth, and never the web.
    """
    from search_o1.local.stack import run_stack

    if not question.strip():
        raise UserError("The question is empty. Leave it out to ask the demo's own.")
    settings = Settings.load()
    home = settings.home.absolute() / "demo"
    model = {} if settings.model or settings.model_url else {"model": MODEL}
    interrupt_once()
    # Its own servers and key, whatever is set: a demo must not write to a database that is in real use.
    with (
        run_stack(None, home=str(home), database_url="", redis_url="", api_key="", **model) as stack,
        Client(stack.url, stack.api_key) as client,
    ):
        say(f"Indexing {CORPUS}")
        for path, cause in client.collections.add_files("demo", [CORPUS], prune=True).failed.items():
            raise UserError(f"Could not index {path}: {cause}")
        say(f"\nQuestion: {question}\n")
        job = client.submit(question, collection="demo")
        try:
            job = watch(client, job, as_json)
        except KeyboardInterrupt:
            client.cancel(job.id)  # or the next demo would share the model with it
            raise
        trace = home / f"trace-{job.id}.json"
        trace.write_bytes(to_json(client.trace(job.id), indent=2))
    program = "search-o1" if shutil.which("search-o1") else str(Path(sys.executable).with_name("search-o1"))
    say(f"\nThe trace holds every prompt, reply and page:\n  {shlex.join([program, 'trace', str(trace), '--full'])}")
    if job.status != "succeeded":
        raise UserError(inert(job.error or f"Job {job.id} was cancelled."))
