import re
from pathlib import Path

import pytest

from search_o1.cli.main import COMMANDS
from search_o1.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.+)", prose(page))
    }


def first_column(page, heading):
    """The first word of each code span in the first column of a section's tables."""
    section = prose(ROOT / "docs" / page).partition(f"# {heading}\n")[2].partition("\n#")[0]
    return set(re.findall(r"`(\w+)[^`]*`", " ".join(re.findall(r"(?m)^\|([^|]+)", section))))


def test_the_settings_table_has_every_setting_and_no_other():
    assert first_column("settings.md", "Settings") == {name.upper() for name in Settings.model_fields}


def test_the_commands_table_has_every_command_and_no_other():
    assert first_column("api.md", "Commands") == set(COMMANDS)


def test_the_repairs_table_has_every_fault_and_no_other():
    source = "".join(path.read_text() for path in (ROOT / "shared/search_o1/core").glob("*.py"))
    faults = re.findall(r'(?:Repaired\(|prompts\.[A-Z_]+,)\s*"(\w+)"', source)

    assert first_column("method.md", "When a model breaks the protocol") == {"fault", *faults}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))

    assert [link for link in links if not resolves(link)] == []
