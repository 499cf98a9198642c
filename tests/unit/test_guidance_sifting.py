from search_o1.core import sifting
from search_o1.core.sources import Hit, Passage


def hits(pages):
    return [Hit(f"https://{n}.example", title, text) for n, (title, text) in enumerate(pages.items())]


def passages(pages):
    return [Passage(hit.url, hit.title, "page", 0, hit.snippet) for hit in hits(pages)]


def test_the_reader_sees_the_page_about_the_querys_names_or_else_those_that_hold_them():
    found = hits({"Orrin Vale": "A composer.", "Tamble": "It rises on Mount Orrin.", "Mount Orrin (peak)": "High."})
    assert sifting.few(found, "How high is Mount Orrin?", "search-o1") == (found[2],)
    assert sifting.few(found[:2], "How high is Mount Orrin?", "search-o1") == (found[1],)


def test_the_best_hit_stays_if_it_lacks_a_name_but_holds_more_of_the_query():
    found = hits({"Leave": "Staff get 28 days of holiday.", "Canteen": "Acme staff eat at noon."})
    assert found[0] in sifting.few(found, "How many days of holiday do Acme staff get?", "search-o1")


def test_a_finding_leads_to_a_new_page_that_it_names():
    finding = "The Tamble rises on Mount Orrin."
    found = hits({"Tamble": finding, "Heights": "A list.", "Mount Orrin": "It is 912 metres high."})
    assert sifting.linked(found, "How high is the source of the Tamble?", finding) == (found[2],)
    assert sifting.linked(found[:2], "How high is the source of the Tamble?", finding) == (found[1],)


def test_rag_reads_the_best_hit_the_one_that_it_leads_to_and_the_next():
    found = hits(
        {"Sources": "A list.", "Heights": "A table.", "Tamble": "It rises on Mount Orrin.", "Mount Orrin": "High."}
    )
    assert sifting.few(found, "How high is the start of the Tamble?", "rag") == (found[2], found[3], found[0])


def test_neither_an_initial_nor_a_page_about_a_phrase_of_the_query_hides_the_right_page():
    found = hits({"Place of birth": "Where one is born.", "Velmira": "By Ana H. Vell.", "Ana Vell": "A composer."})
    assert sifting.few(found, "What is the place of birth of Ana H. Vell?", "search-o1") == (found[2],)
    assert sifting.linked(found[:2], "What is the place of birth of its composer?", "An opera.") == (found[1],)


def test_a_query_about_a_death_finds_the_sentence_that_says_died():
    pages = passages({"Ana Vell": f"She was {'very ' * 105}well known. She died in Aldmere, by the sea."})
    assert "Aldmere" in sifting.extract("", "Place of death of Ana Vell", "", pages)


def test_a_page_about_something_else_gives_no_finding():
    assert sifting.extract("Paris", "Who founded Acme?", "Who founded Acme?", passages({"Lunch": "Soup is hot."})) == ""


def test_a_finding_is_the_sentence_pointed_at_and_those_of_its_page_that_fit():
    filler = f"Its banks are {'very ' * 95}green."
    pages = {
        "Tamble": f"It is a northern river. {filler} It rises on Mount Orrin. Its mouth is at Sellin.",
        "Wend": "Dry.",
    }
    finding = sifting.extract("Mount Orrin", "Where does the Tamble rise?", "Where is its mouth?", passages(pages))
    assert finding == "Tamble: It is a northern river. It rises on Mount Orrin. Its mouth is at Sellin."
