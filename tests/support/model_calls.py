"""What the tests of the model clients send, and to which servers."""

import json
from dataclasses import replace

import pytest
from aiohttp import web

from search_o1.core.models import Message, Sampling
from search_o1.core.steps import Reason
from tests.support.model_servers import KINDS

END = "<|end_search_query|>"
QUERY = f"I need the 首都. <|begin_search_query|>capital of Peru{END}"
ASK = Reason("acme-7b", (Message("user", "Q?"),), Sampling(0.6, 0.95, 20, 1.05, 7), 4000, (END,))
CONTINUE = replace(ASK, messages=(*ASK.messages, Message("assistant", "Hmm. "), Message("result", " R\n")))

every_kind = pytest.mark.parametrize("kind", KINDS)
raw_kinds = pytest.mark.parametrize("kind", KINDS[:4])


def error(status, body, **headers):
    return web.Response(status=status, text=json.dumps(body), content_type="application/json", headers=headers)
