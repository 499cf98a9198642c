"""The worked questions that guidance shows a small model. Every name in them is invented."""

from typing import NamedTuple


class Hop(NamedTuple):
    query: str
    result: str
    inference: str


class Example(NamedTuple):
    question: str
    hops: list[Hop]
    answer: str


def _example(text: str) -> Example:
    """The question, then three lines for each search, then the answer."""
    question, *lines, answer = text.strip().splitlines()
    return Example(question, [Hop(*lines[n : n + 3]) for n in range(0, len(lines), 3)], answer)


_BRIDGES = """
When did the composer of the opera Velmira die?
Who is the composer of Velmira?
Velmira is a 1911 opera by Anton Drevik, with words by Pia Lorn.
the composer of Velmira is Anton Drevik.
When did Anton Drevik die?
Anton Drevik (9 June 1870 - 4 May 1938) was a Czech composer.
Anton Drevik died on 4 May 1938.
4 May 1938

Who is Otto II of Harlen's paternal grandmother?
Who is the father of Otto II of Harlen?
Otto II was the son of Bruno of Harlen and Gisela of Tarn.
the father of Otto II is Bruno of Harlen.
Who is the mother of Bruno of Harlen?
Bruno of Harlen was born to Egon the Red and Ida of Orlec.
the mother of Bruno of Harlen is Ida of Orlec.
Ida of Orlec

The Glass Orchard is a play by an Irish poet and critic, who founded what 1920s magazine?
Who wrote The Glass Orchard?
The Glass Orchard is a 1931 play by Dara Kessling.
the Irish poet and critic is Dara Kessling.
What 1920s magazine did Dara Kessling found?
Dara Kessling left The Courier in 1924 to start Lantern Review.
Dara Kessling founded Lantern Review.
Lantern Review

Which district is Lake Sorrel in?
Which district is Lake Sorrel in?
Lake Sorrel lies in Tarn District, Peru.
Lake Sorrel is in Tarn District.
Tarn District

What river flows through the birthplace of the singer of Salt on the Window?
Who is the singer of Salt on the Window?
"Salt on the Window" is a 1987 song by Ilka Sorrand.
the singer is Ilka Sorrand.
Where was Ilka Sorrand born?
Ilka Sorrand is a Danish singer from Aldmere.
the birthplace is Aldmere.
What river flows through Aldmere?
Aldmere is a town on the Wend River.
the Wend River flows through Aldmere.
Wend River

Who is Runa Belisk's father-in-law?
Who did Runa Belisk marry?
Runa Belisk, a daughter of Jon Belisk, married Emil Torvane in 1902.
the husband of Runa Belisk is Emil Torvane.
Who is the father of Emil Torvane?
Emil Torvane was the son of the painter Hal Torvane.
the father of Emil Torvane is Hal Torvane.
Hal Torvane

Who was the first president of the country where Kestwick Abbey is located?
In which country is Kestwick Abbey?
Kestwick Abbey is a ruin near Port Sellin in northern Torvia.
the country is Torvia.
Who was the first president of Torvia?
Torvia became a republic in 1921, under President Sena Okoro.
the first president of Torvia was Sena Okoro.
Sena Okoro
"""

_COMPARISONS = """
Which was built first, Orlec Castle or Hazelmoor Abbey?
When was Orlec Castle built?
Orlec Castle is a fort of 1410.
Orlec Castle was built in 1410.
When was Hazelmoor Abbey built?
Hazelmoor Abbey dates from 1187.
Hazelmoor Abbey was built in 1187.
Hazelmoor Abbey

Which book has the author who is younger, Winter Tolls or A Map of Reeds?
Who wrote Winter Tolls?
Winter Tolls is a 1990 novel by Hal Brenwick.
the author of Winter Tolls is Hal Brenwick.
When was Hal Brenwick born?
Hal Brenwick (born 1961) is a writer.
Hal Brenwick was born in 1961.
Who wrote A Map of Reeds?
A Map of Reeds is a book by Sena Okoro.
the author of A Map of Reeds is Sena Okoro.
When was Sena Okoro born?
Sena Okoro (1934 - 2001) was a poet.
Sena Okoro was born in 1934.
Winter Tolls

Are the singers Ilka Sorrand and Joss Pellam from the same country?
Where is Ilka Sorrand from?
Ilka Sorrand is a Danish singer.
Ilka Sorrand is from Denmark.
Where is Joss Pellam from?
Joss Pellam is a Canadian singer.
Joss Pellam is from Canada. Denmark and Canada are different.
no

Were Jon Belisk and Ida Pinder of the same nationality?
What is the nationality of Jon Belisk?
Jon Belisk was a Norwegian sailor.
Jon Belisk was Norwegian.
What is the nationality of Ida Pinder?
Ida Pinder (born 1948) is a Norwegian chemist.
Ida Pinder is Norwegian. Both are Norwegian.
yes

Which opera has the composer who died earlier, Velmira or The Tin Bride?
Who is the composer of Velmira?
Velmira is a 1911 opera by Anton Drevik.
the composer of Velmira is Anton Drevik.
When did Anton Drevik die?
Anton Drevik (1870 - 1938) was a Czech composer.
Anton Drevik died in 1938.
Who is the composer of The Tin Bride?
The Tin Bride is an 1896 opera by Pia Lorn.
the composer of The Tin Bride is Pia Lorn.
When did Pia Lorn die?
Pia Lorn (1851 - 1907) was a pianist.
Pia Lorn died in 1907.
The Tin Bride

Do both magazines, Lantern Review and Pinder Press, have founders from the same country?
Who founded Lantern Review?
Lantern Review was started by Dara Kessling.
the founder of Lantern Review is Dara Kessling.
What is the nationality of Dara Kessling?
Dara Kessling was an Irish poet.
Dara Kessling is Irish.
Who founded Pinder Press?
Emil Torvane set up Pinder Press in 1902.
the founder of Pinder Press is Emil Torvane.
What is the nationality of Emil Torvane?
Emil Torvane was an Irish printer.
Emil Torvane is Irish. Both are Irish.
yes

Which lake is deeper, Lake Sorrel or Wend Water?
How deep is Lake Sorrel?
Lake Sorrel reaches a depth of 85 metres.
Lake Sorrel is 85 metres deep.
How deep is Wend Water?
Wend Water is a shallow lake, 12 metres at most.
Wend Water is 12 metres deep.
Lake Sorrel

Which play has the author born later, Low Tide or The Glass Orchard?
Who wrote Low Tide?
Low Tide is a 1950 play by Runa Belisk.
the author of Low Tide is Runa Belisk.
When was Runa Belisk born?
Runa Belisk (1880 - 1951) was a poet.
Runa Belisk was born in 1880.
Who wrote The Glass Orchard?
The Glass Orchard is a 1931 play by Karl Sellin.
the author of The Glass Orchard is Karl Sellin.
When was Karl Sellin born?
Karl Sellin, a critic, was born in 1899.
Karl Sellin was born in 1899.
The Glass Orchard
"""

_READINGS = """
Velmira is a 1911 opera in three acts by Anton Drevik, with words by Pia Lorn.
Who is the composer of Velmira?
Anton Drevik

Anton Drevik (9 June 1870 - 4 May 1938) was a Czech composer. He taught in Brno from 1902.
Milan Drevik (born 2 March 1950) is a Slovak ice hockey coach.
When did Anton Drevik die?
4 May 1938

The Glass Orchard is a 1931 play by Dara Kessling.
Dara Kessling was an Irish poet and critic. She left The Courier in 1924 to start Lantern Review, a monthly magazine.
The Glass Orchard is a play by an Irish poet and critic, who founded what 1920s magazine?
Lantern Review

Otto II of Harlen was the son of Count Bruno of Harlen and Alda of Torvia, daughter of King Egon IV.
Who is the mother of Otto II of Harlen?
Alda of Torvia

Emil Torvane, born in Kestwick, was a painter who married Runa Belisk in 1902.
Runa Belisk (1880, Aldmere, Norway - 1951, Port Sellin) was a poet.
What is the place of birth of the wife of Emil Torvane?
Aldmere

Paper Harbour is a 2004 comedy directed by Hal Brenwick and starring Joss Pellam and Ilka Sorrand.
Ilka Sorrand is a Canadian actress, best known for Winter Tolls.
Which Canadian actress starred in both Winter Tolls and the 2004 comedy directed by Hal Brenwick?
Ilka Sorrand

Ida of Sellin was the only child of Karl of Sellin and Gisela of Tarn.
Karl of Sellin (died 1204) was the eldest son of Egon the Red and Mechtild of Orlec, and the father of Ida.
Who is Ida of Sellin's paternal grandfather?
Egon the Red

Hazelmoor Abbey is a ruined monastery in Pinder County, Ohio, United States.
In which state is Hazelmoor Abbey?
Ohio

FC Arvenna won the 1998 Coastal Cup. The club is based at Pinder Park.
Pinder Park opened on 3 August 1974 and holds 12,300 people.
The winner of the 1998 Coastal Cup plays in a stadium that opened in what year?
1974
"""

BRIDGES = [_example(text) for text in _BRIDGES.split("\n\n")]
"""Questions where one fact leads to the next."""
COMPARISONS = [_example(text) for text in _COMPARISONS.split("\n\n")]
"""Questions that set two things side by side."""
READINGS = [text.strip().rsplit("\n", 2) for text in _READINGS.split("\n\n")]
"""Pages, a question about them, and its answer."""
