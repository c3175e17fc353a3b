"""Writing files and tables without losing old data or letting names act as anything but text."""

import contextlib
import csv
import itertools
import os
import re
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

_ROWS_AT_ONCE = 256
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def check_destination(path: Path, suffixes: tuple[str, ...]) -> None:
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{path}: the name must end in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise ValueError(f"{path}: the folder {path.parent} does not exist.")
    if path.is_dir():
        raise ValueError(f"{path} is a folder, not a file.")
    with _about(path):
        with contextlib.suppress(FileNotFoundError):
            if not path.stat().st_mode & stat.S_IWUSR:
                raise ValueError(f"{path} is read-only.")
        # Only trying tells whether a folder can be written to.
        temporary = _temporary_beside(path)
        temporary.touch()
        temporary.unlink()


def check_not_input(path: Path, inputs: Iterable[Path | None]) -> None:
    if os.path.realpath(path) in [os.path.realpath(each) for each in inputs if each is not None]:
        raise ValueError(f"{path} is named twice, and writing to it would lose the other. Choose another name.")


def distinct_names(paths: Sequence[Path], ending: str) -> list[Path]:
    """A relative path for a result of each file. Where stems repeat, their suffixes and folders tell them apart."""
    if len({path.stem.lower() for path in paths}) == len(paths):
        return [Path(path.stem + ending) for path in paths]
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
    shared = os.path.commonpath([path.parent for path in whole])
    return [path.relative_to(shared).with_name(path.name + ending) for path in whole]


def _temporary_beside(path: Path) -> Path:
    return Path(os.path.realpath(path)).with_name(f".texdesc-{secrets.token_hex(6)}{path.suffix.lower()}")


@contextlib.contextmanager
def _about(path: Path) -> Iterator[None]:
    """Let an error name this path, and not a temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path that takes the place of `path` only if the block succeeds."""
    temporary = _temporary_beside(path)
    try:
        with _about(path):
            yield temporary
            if path.exists():
                shutil.copymode(path, temporary)
            temporary.replace(os.path.realpath(path))
    finally:
        with contextlib.suppress(OSError):
            temporary.chmod(stat.S_IWUSR)  # Windows will not delete a read-only file.
            temporary.unlink()


def locked(path: Path) -> Any:
    """A context that one process at a time can be in, to read a file and write it anew."""
    from filelock import FileLock

    real = Path(os.path.realpath(path))
    return FileLock(real.with_name(f".{real.name}.lock"))


def spare_name(path: Path) -> Path:
    """The path itself if it is free, or else a free one beside it, for results that must replace nothing."""
    numbers = itertools.chain([""], map(str, itertools.count(2)))
    names = itertools.chain([path], (path.with_stem(f"{path.stem}.partial{number}") for number in numbers))
    return next(name for name in names if not os.path.lexists(name))


def printable(text: str) -> str:
    """The text on one line, with whatever a terminal would act on spelt out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def inert(cell: str) -> str:
    """The text, with an apostrophe in front if a spreadsheet would take it for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def write_csv(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    # Without the byte-order mark, Excel garbles names in other scripts.
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def write_columns(path: Path, table: Mapping[str, Any]) -> None:
    """A CSV file from arrays by their headings. As Python's numbers they are far larger, so few are at a time."""

    def rows() -> Iterator[Iterable[Any]]:
        yield table
        for start in range(0, max(map(len, table.values())), _ROWS_AT_ONCE):
            yield from zip(*(column[start : start + _ROWS_AT_ONCE].tolist() for column in table.values()), strict=True)

    write_csv(path, rows())


def write_lines(file: TextIO, rows: Iterable[Iterable[Any]]) -> None:
    """Tab-separated lines, with names as they are."""
    for row in rows:
        print(*(printable(cell) if isinstance(cell, str) else cell for cell in row), sep="\t", file=file)


def write_table(file: TextIO, rows: list[list[str]], n_text_columns: int = 1) -> None:
    """Aligned columns: first those of text, then those of numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [(cell.ljust if i < n_text_columns else cell.rjust)(widths[i]) for i, cell in enumerate(row)]
        print("  ".join(cells), file=file)
