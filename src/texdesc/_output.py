"""Writing files and tables without losing old data or letting names act as anything but text."""

import contextlib
import csv
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def check_destination(path: Path, suffixes: tuple[str, ...]) -> None:
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{path}: the name must end in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise ValueError(f"{path}: the folder {path.parent} does not exist.")
    if path.is_dir():
        raise ValueError(f"{path} is a folder, not a file.")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path that takes the place of `path` only if the block succeeds."""
    target = path.resolve()
    temporary = target.with_name(f".texdesc-{secrets.token_hex(6)}{path.suffix.lower()}")
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        temporary.unlink(missing_ok=True)


def printable(text: str) -> str:
    """The text on one line, with whatever a terminal would act on spelt out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def inert(cell: Any) -> Any:
    """The cell, with an apostrophe in front if a spreadsheet would take it for a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    # Without the byte-order mark, Excel garbles names in other scripts.
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows(map(inert, row) for row in rows)


def write_lines(file: TextIO, rows: Iterable[Iterable[Any]]) -> None:
    """Tab-separated lines."""
    for row in rows:
        print(*(printable(inert(cell)) if isinstance(cell, str) else cell for cell in row), sep="\t", file=file)


def write_table(file: TextIO, rows: list[list[str]], n_text_columns: int = 1) -> None:
    """Aligned columns: first those of text, then those of numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [(cell.ljust if i < n_text_columns else cell.rjust)(widths[i]) for i, cell in enumerate(row)]
        print("  ".join(cells), file=file)
