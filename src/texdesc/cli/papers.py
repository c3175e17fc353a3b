"""`texdesc evaluate --paper`."""

import importlib
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ..io.writing import check_destination, replacing, spare_name, write_csv
from .reporting import count_bad_files, salvage, shows_progress, spare_if_partial, tell

_SETTLED_BY_A_PAPER = ("degradations", "k", "metric", "split", "train_size", "per_class", "color")
_COLUMNS = "table descriptor column degradation level k max_window accuracy std published precision recall runs split"


def check_paper_options(paper: str | None, picture: Path | None, *, has_own_rows: bool) -> None:
    context = click.get_current_context()
    if picture is not None:
        if paper is None:
            raise click.UsageError("--plot draws a paper's curves, and so needs --paper.")
        check_destination(picture, (".png", ".pdf", ".svg"))
        importlib.import_module("..plot", __package__)  # It may be missing, which is better known now.
    settled = _SETTLED_BY_A_PAPER if has_own_rows else (*_SETTLED_BY_A_PAPER, "params")
    for option in context.command.params if paper else ():
        if option.name in settled and context.get_parameter_source(option.name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"{option.opts[0]} cannot go with --paper, which has its own settings.")


def run_paper(
    dataset: Any, paper: str, descriptors: Any, output: Path | None, picture: Path | None, choices: dict[str, Any]
) -> None:
    """Whatever ends the run, the finished rows are printed, and are in a file beside `output`."""
    from .._engine import threads
    from ..evaluation import PaperExperiment

    given = {name: choices[name] for name in ("repeats", "n_splits", "seed") if name in choices}
    unfinished = None if output is None else spare_name(output)

    def save_rows() -> None:
        if unfinished is not None and experiment.rows:
            columns = _COLUMNS.split()
            write_csv(unfinished, [columns, *(map(row.get, columns) for row in experiment.rows)])

    def announce(row: str) -> None:
        save_rows()
        tell(row)

    with threads.limit(choices.get("workers")):
        experiment, _ = salvage(PaperExperiment, dataset, paper, descriptors, **given)
        tell(f"{dataset.name or 'None of the published sets'}: {len(dataset)} images, {dataset.n_classes} classes.")
        try:
            salvage(experiment.run, progress=shows_progress(), before_row=announce)
        except BaseException:
            if unfinished is not None and experiment.rows:
                tell(f"The finished rows are in {unfinished}.")
            raise
        finally:
            save_rows()
            click.echo(str(experiment))
    if output is not None and unfinished is not None:
        tell(f"Wrote the rows to {unfinished if count_bad_files() else unfinished.replace(output.resolve())}.")
    if picture is not None:
        from .. import plot

        picture = spare_if_partial(picture)
        with replacing(picture) as temporary:
            plot.paper_curves(experiment).savefig(temporary)
        tell(f"Drew the curves in {picture}.")
