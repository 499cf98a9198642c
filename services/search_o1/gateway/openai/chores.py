"""Open WebUI also asks the chat model for titles, tags and suggestions. Those get a reply, and no research."""

import json
import re
from textwrap import shorten

# "### Task:" alone proves nothing: Open WebUI heads a real question about an uploaded file with it too.
_CHORE = re.compile(
    r"""\#\#\#\ Task:\s*(?:
      (?P<title>Generate\ a\ concise\b.{0,20}\ title\b.{0,40}\ chat\ history)
    | (?P<tags>Generate\ 1-3\ broad\ tags\b)
    | (?P<follow_ups>Suggest\ 3-5\ relevant\ follow-up\b|Predict\ 3-5\ useful\ messages\b)
    | (?P<queries>Analyze\ the\ chat\ history\ to\ determine\ the\ necessity\b)
    | (?P<text>You\ are\ an\ autocompletion\ system\b)
    )""",
    re.VERBOSE,
)
_HISTORY = re.compile("chat[ _]history", re.IGNORECASE)
_FIRST_QUESTION = re.compile("^USER: (.{1,200})", re.MULTILINE)


def reply(prompt: str) -> str | None:
    """The JSON that Open WebUI wants, or None if the prompt is not one of its own."""
    if not (chore := _CHORE.match(prompt)) or not _HISTORY.search(prompt):
        return None
    asked = _FIRST_QUESTION.search(prompt)
    title = shorten(asked[1], 60, placeholder="") if asked else ""  # given none, Open WebUI uses the first message
    field = str(chore.lastgroup)
    return json.dumps({field: {"title": title, "text": ""}.get(field, [])}, ensure_ascii=False)
