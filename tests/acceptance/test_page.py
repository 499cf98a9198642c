"""The web page in headless Chromium, and the HTML that the gateway renders for it."""

import re
from datetime import date, timedelta

import httpx
import pytest
from aiohttp import web
from playwright.async_api import expect
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import text

from tests.support.world import answer, fact, question, reply

in_browser = pytest.mark.asyncio(loop_scope="module")


def markup(url):
    """Text that would run, or load `url`, if it were taken for HTML."""
    return (
        f"<script>window.ran=1</script> <img src={url} onerror='window.ran=1'> "
        f"![x]({url}) [y](javascript:window.ran=1) "
        rf"$\href{{javascript:window.ran=1}}{{z}}$ $\text{{<img src={url} onerror=window.ran=1>}}$ "
        rf"$\style{{background:url({url})}}{{w}}$ $\class{{error}}{{v}}$ [r](/v1/jobs) [d](data:text/html,x)"
    )


def press(page, name):
    return page.get_by_role("button", name=name, exact=True).first.click()


async def open_every_fold(page):
    await page.locator(".search").first.wait_for()
    await page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    await page.locator("details pre").first.wait_for()


@pytest.fixture
def render(api):
    return lambda source: LexborHTMLParser(api.post("/render", json={"text": source}).raise_for_status().json()).body


@in_browser
async def test_the_link_signs_in_and_leaves_no_key_in_the_address_or_history(page, stack, key):
    history = await (await page.context.new_cdp_session(page)).send("Page.getNavigationHistory")
    assert page.url == f"{stack.url}/#/"
    assert not [entry for entry in history["entries"] if key in entry["url"]]


@in_browser
async def test_signing_in_by_hand_keeps_the_route_and_names_a_wrong_key(page, key):
    await press(page, "Sign out")
    await page.goto("/#/batches")
    for wrong in ("wrong", "“quoted”"):
        await page.get_by_label("API key").fill(wrong)
        await page.keyboard.press("Enter")
        await expect(page.get_by_label("API key")).to_be_empty()
        await expect(page.get_by_role("alert")).to_have_text("The key is unknown or revoked.")
    await page.keyboard.type(f" {key} \n")
    await expect(page.get_by_role("heading")).to_have_text("Batches")


@in_browser
async def test_a_question_is_asked_and_its_citation_opened_by_keyboard_alone(page, n):
    await page.keyboard.type(question(n))
    await page.keyboard.press("Control+Enter")
    await expect(page.locator(".short")).to_have_text(answer(n))
    await expect(page.locator(".finding")).to_have_text([fact(f"Firm{n}"), fact(f"Person{n}")])
    await expect(page.locator(".verdict")).to_contain_text("The trace verifies")
    await expect(page.locator(".timeline .bar")).to_have_count(9)

    await page.keyboard.press("Tab")
    await expect(page.locator(".quote").first).to_have_css("outline-style", "solid")
    await page.keyboard.press("Enter")
    await expect(page.locator("dialog mark")).to_have_text(fact(f"Firm{n}"))
    await page.keyboard.press("Escape")
    await expect(page.locator(".quote").first).to_be_focused()


@in_browser
async def test_a_live_job_survives_a_reload_and_can_be_cancelled_and_retried(page, client, world, n):
    world.reply = lambda prompt: (setattr(world, "delay", 600 * (f"search_result|>Firm{n}" in prompt)), reply(prompt))[
        1
    ]
    await page.get_by_label("Question").fill(question(n))
    await press(page, "Ask")
    await expect(page.locator(".finding")).to_have_text([fact(f"Firm{n}")])
    await page.reload()
    await expect(page.locator(".finding")).to_have_text([fact(f"Firm{n}")])
    await press(page, "Cancel")
    await expect(page.locator(".status")).to_have_text("cancelled")

    world.reset()
    await press(page, "Retry")
    await expect(page.locator(".short")).to_have_text(answer(n))
    await expect(page.locator(".finding")).to_have_count(2)


@in_browser
async def test_reasoning_shows_as_it_is_written_after_a_lost_connection(page, client, world, n):
    world.model_down, world.delay = True, 600
    job = client.submit(question(n))
    await page.route("**/events", lambda route: route.abort())
    await page.goto(f"/#/jobs/{job.id}")
    await expect(page.get_by_role("status")).to_contain_text("The connection was lost")
    async with page.expect_response("**/events"):
        await page.unroute("**/events")
    world.model_down = False
    await expect(page.locator(".live .prose")).to_have_text("I need the")
    client.cancel(job.id)
    await expect(page.locator(".status")).to_have_text("cancelled")


@in_browser
async def test_a_quote_is_marked_in_its_place_after_characters_beyond_utf16s_first_plane(page, client, n):
    before = "𝒳 marks 🦊🦊 the spot.\n\n"
    client.collections.add("firms", "firm.txt", f"{before}{fact(f'Firm{n}')}\n\nThe end.".encode())
    await page.reload()
    await page.get_by_label("Search").select_option("firms")
    await page.get_by_label("Question").fill(question(n))
    await press(page, "Ask")
    await page.locator(".quote").first.click()
    parts = await page.locator(".stored").evaluate("node => [...node.childNodes].map(child => child.textContent)")
    assert parts == [before, fact(f"Firm{n}"), "\n\nThe end."]


@in_browser
async def test_a_search_opens_to_its_evidence_and_exact_prompts_and_fits_a_phone(page, client, world, n):
    await page.set_viewport_size({"width": 360, "height": 700})
    await page.goto(f"/#/jobs/{client.ask(question(n) + ' ' + 'x' * 100).id}")
    await expect(page.locator(".search")).to_have_count(2)
    assert await page.locator("pre, .sources").count() == 0
    await open_every_fold(page)
    await expect(page.locator("pre")).to_have_count(10)
    assert sorted((await page.locator("pre").all_text_contents())[::2]) == sorted(world.prompts)
    for shown in (f"All about Firm{n}.", "Let me look through the pages."):
        await expect(page.locator(".search").first).to_contain_text(shown)
    assert await page.evaluate("document.documentElement.scrollWidth") <= 360


@in_browser
@pytest.mark.parametrize("method", ["rag", "ragent"])
async def test_a_baseline_shows_what_its_model_was_given(page, client, world, n, method):
    def browse(prompt):
        if fact(f"Firm{n}") in prompt:
            return f"{fact(f'Firm{n}')} \\boxed{{Person{n}}}"
        url = f"{world.url}/pages/Firm{n}"
        return f"<|begin_url|>{url}" if url in prompt else f"<|begin_search_query|>Firm{n}"

    world.reply = browse
    await page.goto(f"/#/jobs/{client.ask(question(n), method=method).id}")
    await open_every_fold(page)
    await expect(page.locator(".search").last).to_contain_text(fact(f"Firm{n}"))
    await page.locator(".quote").first.click()
    await expect(page.locator("dialog mark")).to_have_text(fact(f"Firm{n}"))


@in_browser
async def test_a_corrected_finding_forks_the_job(page, client, n):
    parent = client.ask(question(n))
    await page.goto(f"/#/jobs/{parent.id}")
    await press(page, "Correct and fork")
    await page.get_by_label("Finding").fill(f"Firm{n} was founded by Person{n + 1}.")
    await press(page, "Fork")
    await expect(page.locator(".short")).to_have_text(answer(n + 1))
    await page.get_by_role("link", name="Parent job").click()
    await expect(page.locator(".short")).to_have_text(answer(n))


@in_browser
async def test_the_download_verifies_and_an_altered_trace_is_called_so(page, client, cli, stack_db, n):
    job = client.ask(question(n))
    await page.goto(f"/#/jobs/{job.id}")
    async with page.expect_download() as download:
        await press(page, "Download trace")
    assert cli("verify", await (await download.value).path()).returncode == 0

    with stack_db.begin() as connection:
        connection.execute(text("SET LOCAL session_replication_role = replica"))
        connection.execute(text("UPDATE jobs SET answer = 'Elsewhere' WHERE id = :id"), {"id": job.id})
    await page.reload()
    await expect(page.locator(".verdict")).to_contain_text("The trace does not verify")


@in_browser
async def test_filters_narrow_the_list_and_outlast_a_reload(page, client, world, n):
    grounded, direct, repaired = question(n), "What is six times seven?", "Anything?"
    client.ask(grounded)
    client.ask(direct, method="direct")
    world.reply = lambda prompt: reply(prompt) if prompt.endswith("\\boxed{") else "I will not say."
    client.ask(repaired)
    today, titles = (
        date.fromisoformat(await page.evaluate("new Date().toLocaleDateString('sv')")),
        page.locator(".title"),
    )

    await page.get_by_role("link", name="Jobs").click()
    await page.get_by_label("Ungrounded").check()
    await expect(titles).to_have_text([repaired, direct])
    await page.get_by_label("Repaired").check()
    await page.reload()
    await expect(titles).to_have_text([repaired])
    for query, expected in {
        "method=direct": [direct],
        "status=failed": [],
        f"text=town{n}": [grounded],
        f"until={today - timedelta(2)}": [],
        f"since={today - timedelta(1)}&until={today}": [repaired, direct, grounded],
    }.items():
        await page.goto(f"/#/jobs?{query}")
        await expect(titles).to_have_text(expected)


@in_browser
async def test_a_batch_is_cancelled_and_its_jobs_are_listed_page_by_page(page, api, world, n):
    world.delay = 600
    api.post("/v1/batches", json={"jobs": [{"question": question(n + k)} for k in range(52)]}).raise_for_status()
    await page.get_by_role("link", name="Batches").click()
    page.once("dialog", lambda dialog: dialog.accept())
    await press(page, "Cancel")
    await page.get_by_role("link", name="52 cancelled").click()
    await press(page, "Show more")
    await expect(page.locator(".title")).to_have_count(52)
    await expect(page.get_by_text("Show more")).to_be_hidden()


@in_browser
async def test_a_refusal_is_shown_and_the_question_is_kept(page):
    await page.get_by_label("Question").fill("x" * 100_001)
    await press(page, "Ask")
    await expect(page.get_by_role("alert")).to_contain_text("at most 100000")
    assert len(await page.get_by_label("Question").input_value()) == 100_001
    await page.goto("/#/jobs/00000000-0000-0000-0000-000000000000")
    await expect(page.get_by_role("alert")).to_contain_text("There is no job")


@in_browser
async def test_model_and_page_text_neither_runs_nor_loads_anything(page, client, world, n):
    odd = markup(f"{world.url}/pixel.png")
    hit = {"url": f"{world.url}/pages/Firm{n}", "title": odd, "content": odd}
    world.search_reply = lambda _: web.json_response({"results": [hit]})
    world.reply = lambda prompt: f"{odd}\n\n{reply(prompt)}" + f"\n{odd}" * ("Final Information" in prompt)
    client.collections.add("odd", "odd.txt", f"{fact(f'Person{n}')} {odd}".encode())
    job = client.ask(f"{question(n)} {odd}", collection="odd", web=True)
    await page.goto(f"/#/jobs/{job.id}")
    await open_every_fold(page)
    await page.locator(".quote").last.click()
    await expect(page.locator(".stored")).to_contain_text("<script>window.ran=1</script>")
    await expect(page.locator("div.prose > .plain")).to_have_count(0)

    assert await page.locator("main math").count() > 0
    assert await page.locator("main :is(script, img, [onerror], .prose [style], math [href])").count() == 0
    links = await page.locator("main a[href]").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert links and all(link.startswith(world.url) for link in links)
    assert await page.evaluate("window.ran") is None


@in_browser
async def test_the_policy_refuses_html_that_the_gateway_did_not_render(page):
    with pytest.raises(Exception, match="TrustedHTML"):
        await page.evaluate("document.body.innerHTML = '<b>x</b>'")


def test_rendered_html_holds_nothing_active(render):
    body = render(markup("http://127.0.0.1:1/x"))
    assert {node.tag for node in body.traverse()} <= {"body", "p", "a", "math", "mrow", "mi", "mtext"}
    assert {name for node in body.traverse() for name in node.attributes} <= {"href", "rel", "target", "display"}
    assert [link.attributes["href"] for link in body.css("[href]")] == ["http://127.0.0.1:1/x"]


@pytest.mark.parametrize(
    ("source", "selector", "shown"),
    [
        ("So $x^2$ it is.", "math[display=inline] msup", "x2"),
        (r"So \( \frac{1}{2} \) it is.", "math[display=inline] mfrac", "12"),
        ("So $ x^2 $ it is.", "math[display=inline] msup", "x2"),
        ("Set $HOME and $PATH.", "p", "Set $HOME and $PATH."),
        ("$$\na < b\n$$", "math[display=block]", "a<b"),
        ("We get\n\\[\na\n=\nb\n+ c\n\\]\nat last.", "math[display=block]", "a=b+c"),
        (r"\[x\] (really) is all", "body", "x (really) is all"),
        ("$$x$$ is all", "body", "x is all"),
        (r"$\text{a<b}$", "mtext", "a<b"),
        (r"\boxed{New York}", "mark", "New York"),
        (r"\boxed{\frac{1}{2}}", "mark mfrac", "12"),
        ("It costs $5, or $6 with tax.", "p", "It costs $5, or $6 with tax."),
        (r"`\(x\)`", "code", r"\(x\)"),
        ("| a |\n|---|\n| **b** |", "td strong", "b"),
        (r"$\frac{$", "body", r"\frac{"),
        (r"$\def\a{xx}\a$", "code", r"\def\a{xx}\a"),
    ],
)
def test_markdown_and_formulas_render_as_models_write_them(render, source, selector, shown):
    assert re.sub(r"\s+", " ", render(source).css_first(selector).text()).strip() == shown


def test_rendering_needs_a_key_and_has_a_limit(stack, api):
    assert httpx.post(f"{stack.url}/render", json={"text": "x"}).status_code == 401
    assert api.post("/render", json={"text": "x" * 100_001}).status_code == 422
    assert api.get("/static/page.py").status_code == 404
