"""The manual names every command, and its links lead somewhere."""

import re

import pytest
import typer

from mkb.cli.main import app
from tests.support import ROOT

PAGES = [ROOT / name for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")] + sorted(ROOT.glob("docs/*.md"))


def commands_of(command, name):
    children = getattr(command, "commands", {})
    if not children or command.invoke_without_command:
        yield name
    for word, child in children.items():
        yield from commands_of(child, f"{name} {word}")


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())


def anchors_of(page):
    """Returns the anchors that GitHub gives a page's headings."""
    anchors = set()
    for heading in re.findall(r"(?m)^#+ (.*)", prose_of(page)):
        words = re.sub(r"\]\(.*?\)", "", heading)
        anchor = first = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
        repeats = 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{first}-{repeats}"
        anchors.add(anchor)
    return anchors


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or (target.suffix == ".md" and anchor in anchors_of(target)))


def test_the_index_lists_exactly_the_commands_each_with_a_link():
    listed = re.findall(r"(?m)^\| \[?`(mkb[^`]*)`(\]\()?", (ROOT / "docs/commands.md").read_text())
    assert sorted(name for name, _ in listed) == sorted(commands_of(typer.main.get_command(app), "mkb"))
    assert [name for name, link in listed if not link] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    assert [link for link in links if not resolves(link, page)] == []
