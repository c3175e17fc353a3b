"""Tables for the manual."""

import re
import sys
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def table(header, rows, n_text_columns=1):
    """A Markdown table whose later columns are numbers, aligned to the right."""
    rule = ["---" if i < n_text_columns else "--:" for i in range(len(header))]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [header, rule, *rows])


def place(name, text):
    """Put the text between `<!-- name -->` and the next `<!-- end -->`, in the page of the manual that has them."""
    slot = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    (page,) = (page for page in DOCS.glob("*.md") if slot.search(page.read_text(encoding="utf-8")))
    page.write_text(slot.sub(lambda _: f"\n{text}\n", page.read_text(encoding="utf-8"), count=1), encoding="utf-8")


def choose(sections, names):
    """The sections that a command line names, or all of them."""
    known = {section.__name__: section for section in sections}
    if unknown := set(names) - set(known):
        sys.exit(f"Unknown sections {sorted(unknown)}. Choose from {', '.join(known)}.")
    return [known[name] for name in names or known]
