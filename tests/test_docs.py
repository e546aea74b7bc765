"""The manual's examples run. A page's Python blocks are one file; its C++ blocks are source files."""

import re
import runpy
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

from vreg.cli import main

ROOT = Path(__file__).parent.parent
READMES = [ROOT / "README.md", ROOT / "README.zh.md"]
PAGES = [*READMES, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", text_of(page))


def prose(page):
    return re.sub(r"(?s)```.*?```", "", text_of(page))


def commands(page):
    return [shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines()]


def links(page):
    return re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", re.sub(r"`.*?`", "", prose(page)))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def run_tests_in(scope):
    for name, test in scope.items():
        if name.startswith("test_"):
            marks = getattr(test, "pytestmark", ())
            for arguments in [(value,) for mark in marks for value in mark.args[1]] or [()]:
                test(*arguments)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    for other in PAGES:
        for name, source in re.findall(r"`(\w+\.(?:h|cpp))`[^`]*```cpp\n(.*?)```", text_of(other), re.S):
            Path(name).write_text(source, encoding="utf-8")
    Path("example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    run_tests_in(runpy.run_path("example.py"))


@pytest.mark.parametrize(
    "command",
    sorted({shlex.join(words[1:]) for page in READMES for words in commands(page) if words[0] == "vreg"}),
)
def test_readme_commands_pass(command, monkeypatch):
    monkeypatch.chdir(ROOT)
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_the_readme_shows_the_report_that_its_edit_gives(tmp_path):
    edit = re.search(r"`([\w.]+)`, change `(.*?)` to `(.*?)`", text_of(READMES[0]))
    name, old, new = edit.groups()
    folder = shutil.copytree(ROOT / "examples/row_norm", tmp_path / "row_norm")
    (header,) = folder.rglob(name)
    header.write_text(header.read_text().replace(old, new))
    result = CliRunner().invoke(main, ["test", str(folder), "--only", "row_norm_odd_rows"])
    (report,) = blocks(READMES[0], "text")
    assert result.exit_code == 1 and textwrap.indent(report, "    ") in result.stdout, result.output


def test_the_readmes_have_the_same_examples_numbers_and_links():
    def facts(page):
        return {
            "commands": commands(page),
            "blocks": blocks(page, "(?:python|text)"),
            "names": sorted(re.findall(r"`(.*?)`", prose(page))),
            "numbers": [
                sorted(re.findall(r"\d+(?:[.,]\d+)*%?", part)) for part in prose(page).split("\n## ")
            ],
            "links": [link for link in links(page) if not link[0].startswith("README")],
        }

    english, chinese = map(facts, READMES)
    assert english == chinese


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def leads_somewhere(name, anchor):
        target = page.parent / (name or page.name)
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(page) if not leads_somewhere(*link)] == []
