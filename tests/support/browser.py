"""Headless Chromium, for tests marked `pytest.mark.asyncio(loop_scope="module")`.

Playwright's synchronous API leaves a loop running in the main thread, which would break every later asyncio test.
"""

import shutil

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("The browser tests need `chromium` on PATH. On Debian: apt-get install chromium")
    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser, stack, key):
    """A signed-in tab. The test fails if its script throws, or if it asks anything of another host."""
    async with await browser.new_context(base_url=stack.url) as context:
        page, faults = await context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        context.on("request", lambda request: stack.url in request.url or faults.append(request.url))
        await page.goto(f"/#key={key}")
        await page.get_by_role("heading", name="Ask a question").wait_for()
        yield page
    assert not faults
