"""The manual's links lead somewhere, and the commands that it shows exist."""

import re
from pathlib import Path

import pytest
import typer.main

from smearscan.instrument.cli.main import app

ROOT = Path(__file__).resolve().parents[1]
INDEX = ROOT / "docs" / "README.md"
PAGES = [ROOT / "README.md", *sorted(INDEX.parent.glob("*.md"))]
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        name, _, anchor = target.partition("#")
        yield target, (page.parent / name).resolve() if name else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_to_a_file_and_heading(page):
    broken = [
        target
        for target, path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    assert {path for _, path, _ in links(INDEX)} >= set(PAGES[1:]) - {INDEX}


@each_page
def test_every_command_and_option_shown_exists(page):
    commands = typer.main.get_command(app).commands
    text = page.read_text(encoding="utf-8")
    code = "\n".join(FENCED.findall(text) + re.findall(r"^ {4}\S.*|`[^`]+`", prose(page), re.MULTILINE))
    for name, arguments in re.findall(r"(?:^ *|`)smearscan ([a-z]+)([^`#\n]*)", code, re.MULTILINE):
        assert name in commands
        options = {option for each in commands[name].params for option in each.opts + each.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", arguments)) <= options | {"--help"}, name


@each_page
def test_every_script_named_exists(page):
    named = re.findall(r"\bscripts/[\w/]+\.py", page.read_text(encoding="utf-8"))
    assert [name for name in named if not (ROOT / name).is_file()] == []
