"""The manual's examples run. A page's Python blocks are one file; its C++ blocks are source files."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_tests_in(scope):
    for name, test in scope.items():
        if name.startswith("test_"):
            marks = getattr(test, "pytestmark", ())
            for arguments in [(value,) for mark in marks for value in mark.args[1]] or [()]:
                test(*arguments)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text()
    for other in PAGES:
        for name, source in re.findall(r"`(\w+\.(?:h|cpp))`[^`]*```cpp\n(.*?)```", other.read_text(), re.S):
            Path(name).write_text(source)
    Path("example.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", text, re.S)))
    run_tests_in(runpy.run_path("example.py"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(
        r"\]\((?!https?:)([\w./-]+\.\w+)[)#]", re.sub(r"(?s)```.*?```", "", page.read_text())
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []
