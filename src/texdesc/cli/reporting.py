"""How the command reports bad input: a line for each cause, and never a traceback."""

import atexit
import gc
import io
import logging
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..io.writing import printable, spare_name

if TYPE_CHECKING:
    from .._shared.types import Array

_BAD_FILES = "texdesc.bad_files"


def tell(message: object) -> None:
    click.echo(printable(str(message)), err=True)


def shows_progress() -> bool:
    return sys.stderr.isatty()


def count_bad_files() -> int:
    return int(click.get_current_context().meta.get(_BAD_FILES, 0))


def spare_if_partial(path: Path) -> Path:
    """Where to write a result. One that lacks the bad files must not replace a whole one."""
    return spare_name(path) if count_bad_files() else path


def salvage(call: Callable[..., Any], *args: Any, **options: Any) -> "tuple[Any, Array | slice]":
    """The call's result for the good images, and their positions. The bad are named now, and fail the command later."""
    from .._shared.errors import BadImagesError, describe_error

    try:
        return call(*args, **options), slice(None)
    except BadImagesError as error:
        for each in error.errors.values():
            tell(f"Error: {describe_error(each)}")
        if error.result is None or not len(error.good):
            raise click.exceptions.Exit(1) from error
        click.get_current_context().meta[_BAD_FILES] = count_bad_files() + len(error.errors)
        return error.result, error.good


class Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        # Redirected on Windows, a stream would have a code page in which most scripts cannot be written.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
        # On Windows, click would take every argument for a glob, a regular expression too. We expand only paths.
        options["windows_expand_args"] = False
        atexit.register(gc.freeze)  # Collecting numba's many objects would delay the exit by a fifth of a second.
        return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        for decoder in ("tifffile", "imagecodecs"):
            logging.getLogger(decoder).setLevel(logging.CRITICAL)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("default", UserWarning)
                warnings.filterwarnings("ignore", module="PIL")
                warnings.showwarning = lambda message, *_details, **_more: tell(f"Warning: {message}")
                result = super().invoke(ctx)
        except BrokenPipeError:
            raise
        except MemoryError as error:
            raise click.ClickException("Out of memory. Try fewer --workers, or smaller images.") from error
        except (ValueError, TypeError, OSError, ImportError) as error:
            from .._shared.errors import describe_error

            raise click.ClickException(printable(describe_error(error))) from error
        if n_bad := ctx.meta.get(_BAD_FILES):
            raise click.ClickException(f"{n_bad} bad {'file was' if n_bad == 1 else 'files were'} left out.")
        return result
