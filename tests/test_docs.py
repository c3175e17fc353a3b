import re
from pathlib import Path

import pytest

import texdesc

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE))
}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run_and_print_what_their_comments_say(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(PAGES[page])
    exec(compile(code, page, "exec"), {"__name__": "example"})
    promised = re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)
    assert promised
    assert capsys.readouterr().out.splitlines() == promised


def test_the_api_page_has_every_public_name():
    listed = set((ROOT / "docs/api.rst").read_text(encoding="utf-8").split())
    assert {name for name in texdesc.__all__ if name not in listed} <= {"io", "evaluation", "__version__"}
