"""The worked questions that guidance shows a small model. Every name in them is invented."""

from typing import NamedTuple


class Hop(NamedTuple):
    query: str
    result: str
    inference: str


class Example(NamedTuple):
    question: str
    plan: str
    hops: list[Hop]
    answer: str


EXAMPLES = [
    Example(
        "Which district is Lake Sorrel in?",
        "find the district of Lake Sorrel.",
        [
            Hop(
                "Which district is Lake Sorrel in?",
                "Lake Sorrel lies in Tarn District, Peru.",
                "Lake Sorrel is in Tarn District.",
            )
        ],
        "Tarn District",
    ),
    Example(
        "Which was built first, Orlec Castle or Hazelmoor Abbey?",
        "find when Orlec Castle was built, then find when Hazelmoor Abbey was built, then compare.",
        [
            Hop("When was Orlec Castle built?", "Orlec Castle is a fort of 1410.", "Orlec Castle was built in 1410."),
            Hop(
                "When was Hazelmoor Abbey built?",
                "Hazelmoor Abbey dates from 1187.",
                "Hazelmoor Abbey was built in 1187. The earlier year is 1187.",
            ),
        ],
        "Hazelmoor Abbey",
    ),
    Example(
        "When did the composer of the opera Velmira die?",
        "find the composer of Velmira, then find when that person died.",
        [
            Hop(
                "Who is the composer of Velmira?",
                "Velmira is a 1911 opera by Anton Drevik, with words by Pia Lorn.",
                "the composer of Velmira is Anton Drevik.",
            ),
            Hop(
                "When did Anton Drevik die?",
                "Anton Drevik (9 June 1870 - 4 May 1938) was a Czech composer.",
                "Anton Drevik died on 4 May 1938.",
            ),
        ],
        "4 May 1938",
    ),
    Example(
        "Are the singers Ilka Sorrand and Joss Pellam from the same country?",
        "find the country of Ilka Sorrand, then find the country of Joss Pellam, then compare.",
        [
            Hop("Where is Ilka Sorrand from?", "Ilka Sorrand is a Danish singer.", "Ilka Sorrand is from Denmark."),
            Hop(
                "Where is Joss Pellam from?",
                "Joss Pellam is a Canadian singer.",
                "Joss Pellam is from Canada. Denmark and Canada are different.",
            ),
        ],
        "no",
    ),
    Example(
        "Whose author is younger, Winter Tolls or A Map of Reeds?",
        "find the author of Winter Tolls, then find the author of A Map of Reeds, then find when each was born.",
        [
            Hop(
                "Who wrote Winter Tolls?",
                "Winter Tolls is a novel by Hal Brenwick.",
                "Hal Brenwick wrote Winter Tolls.",
            ),
            Hop(
                "Who wrote A Map of Reeds?",
                "A Map of Reeds is a book by Sena Okoro.",
                "Sena Okoro wrote A Map of Reeds.",
            ),
            Hop(
                "When was Hal Brenwick born?", "Hal Brenwick (born 1961) is a writer.", "Hal Brenwick was born in 1961."
            ),
            Hop(
                "When was Sena Okoro born?",
                "Sena Okoro (1934 - 2001) was a poet.",
                "Sena Okoro was born in 1934. The later year is 1961, for Hal Brenwick, the author of Winter Tolls.",
            ),
        ],
        "Winter Tolls",
    ),
    Example(
        "The Glass Orchard is a play by an Irish poet and critic, who founded what 1920s magazine?",
        "find the author of The Glass Orchard, then find the 1920s magazine that this person founded.",
        [
            Hop(
                "Who wrote The Glass Orchard?",
                "The Glass Orchard is a 1931 play by Dara Kessling.",
                "Dara Kessling wrote The Glass Orchard.",
            ),
            Hop(
                "What 1920s magazine did Dara Kessling found?",
                "Dara Kessling left The Courier in 1924 to start Lantern Review.",
                "Dara Kessling founded Lantern Review.",
            ),
        ],
        "Lantern Review",
    ),
    Example(
        "Dario Kessling coaches a football club that plays in a stadium with how many seats?",
        "find the club that Dario Kessling coaches, then find its stadium, then find the number of seats.",
        [
            Hop(
                "Which club does Dario Kessling coach?",
                "Dario Kessling is a former goalkeeper who has managed FC Arvenna since 2015.",
                "Dario Kessling coaches FC Arvenna.",
            ),
            Hop(
                "In which stadium does FC Arvenna play?",
                "FC Arvenna is a club in the Coastal League, based at Pinder Park.",
                "FC Arvenna plays in Pinder Park.",
            ),
            Hop(
                "How many seats does Pinder Park have?",
                "Pinder Park opened in 1974 and holds 12,300 people.",
                "Pinder Park has 12,300 seats.",
            ),
        ],
        "12,300",
    ),
    Example(
        "What is the home town of the wife of the painter Emil Torvane?",
        "find the wife of Emil Torvane, then find her home town.",
        [
            Hop(
                "Who is the wife of Emil Torvane?",
                "Emil Torvane, born in Kestwick, was a painter who married Runa Belisk in 1902.",
                "the wife of Emil Torvane is Runa Belisk.",
            ),
            Hop(
                "What is the home town of Runa Belisk?",
                "Runa Belisk was a poet from Aldmere, Norway.",
                "the home town of Runa Belisk is Aldmere.",
            ),
        ],
        "Aldmere",
    ),
]
