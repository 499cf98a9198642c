"""Extra steering for small models, which do not pick the protocol up from an instruction alone."""

from typing import Literal

from search_o1.core import prompts
from search_o1.core.markers import Markers
from search_o1.core.models import Message, Model

SMALL_PARAMETERS = 3_000_000_000

# Invented names, so that no real question needs these queries.
EXAMPLES = [
    (
        "In which country was the composer of the opera Velmira born?",
        [
            ("Who composed the opera Velmira?", "Velmira is an opera composed by Anton Drevik."),
            ("In which country was Anton Drevik born?", "Anton Drevik was born in Slovenia."),
        ],
        "Slovenia",
    ),
    (
        "When did the Quillon Bridge open?",
        [("When did the Quillon Bridge open?", "The Quillon Bridge opened in 1932.")],
        "1932",
    ),
]
EXAMPLE_QUERIES = {query for _, hops, _ in EXAMPLES for query, _ in hops}


def wanted(setting: Literal["auto", "on", "off"], model: Model) -> bool:
    small = model.parameters is not None and model.parameters < SMALL_PARAMETERS
    return small if setting == "auto" else setting == "on"


def examples(markers: Markers) -> list[Message]:
    messages = []
    for question, hops, answer in EXAMPLES:
        chain = "".join(
            markers.asks[0].around(query) + prompts.result(markers.replies[0], fact) for query, fact in hops
        )
        messages += [
            Message("user", f"Question: {question}"),
            Message("assistant", chain + markers.answer.around(answer)),
        ]
    return messages
