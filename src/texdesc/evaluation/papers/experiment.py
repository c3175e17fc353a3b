"""Running a paper's tables a row at a time, and laying them out."""

import io
import itertools
from collections.abc import Callable
from typing import Any

from ..._engine import threads
from ..._shared.types import PathLike
from ..._shared.validation import check_choice, check_integer
from ...datasets import Dataset
from ...datasets.layouts import as_dataset
from ...descriptors import as_descriptor
from ...io.writing import printable, write_table
from ..classification import evaluate
from ..collection import Collection
from ..methods import make_methods
from ..retrieval import evaluate_retrieval
from ..splits import make_split
from .published import published_rows
from .tables import PAPERS, TRAINING_TILES, Table

_SPLITS_WITH_FITTING = 3  # A descriptor that learns is fitted anew for each split, so it gets no more than these.


class PaperExperiment:
    """The experiments of the RAMBP or the BRINT paper, with its rows, settings, conditions and splits.

    `run` fills `rows`, and printing the experiment shows the finished ones in the paper's layout. Where the data set is
    one of the paper's, the published figures follow in brackets. `texdesc.plot.paper_curves` draws the curves.

    Parameters
    ----------
    dataset : Dataset or path
        A data set, or a folder for `texdesc.datasets.load`.
    paper : {"rambp", "brint"}
        The paper to follow.
    descriptors : descriptor, list of them, or dict of them by label, optional
        Further rows, as in `texdesc.evaluate`.
    repeats : int, optional
        The number of noise draws.
    n_splits : int, optional
        The number of random splits, for a set that has no fixed split and no groups. Descriptors that learn get 3.
    seed : int, optional
        The seed of the splits and the noise.

    Attributes
    ----------
    rows : list of dict
        The finished rows of `texdesc.evaluate`, with the further keys ``table``, ``column`` and ``published``.
    tables : list
        The tables and curves that are to run, each with its `name` and `title`. Drop those that you don't need.
    """

    def __init__(
        self,
        dataset: Dataset | PathLike,
        paper: str,
        descriptors: Any = None,
        *,
        repeats: int = 10,
        n_splits: int = 100,
        seed: int = 0,
    ) -> None:
        self.paper, self.dataset = check_choice(paper, "paper", PAPERS), as_dataset(dataset)
        self.rows: list[dict[str, Any]] = []
        self._options: dict[str, Any] = {
            "repeats": check_integer(repeats, "repeats", 1),
            "n_splits": check_integer(n_splits, "n_splits", 1),
            "seed": check_integer(seed, "seed", 0),
            "train_size": TRAINING_TILES if self.dataset.name.startswith("Brodatz") else None,
        }
        methods = {} if descriptors is None else make_methods(descriptors, color=False)
        own = {label: method.extractor.descriptor for label, method in methods.items()}
        printed = PAPERS[paper](self.dataset, {}, 1)
        if taken := [label for table in printed for label in table.rows if label in own]:
            raise ValueError(f"The paper has a row {taken[0]!r} already. Give yours another label.")

        # Every row is scored on the same images, and a bad one is found now, and not after an hour.
        specs = [spec for table in printed for row in table.rows.values() for spec in row.descriptors]
        everyone = make_methods({str(i): spec for i, spec in enumerate([*specs, *own.values()])}, color=False)
        self._collection = Collection(self.dataset, [method.extractor for method in everyone.values()])
        good, identities = self._collection.dataset, self._collection.identities
        split = make_split(good, None, identities, n_splits, seed, self._options["train_size"])
        self.tables = PAPERS[paper](self.dataset, own, min(len(train) for train, _ in itertools.chain(*split.trials)))

    def run(
        self, *, progress: bool = False, before_row: Callable[[str], object] | None = None, workers: int | None = None
    ) -> "PaperExperiment":
        """Run the rows that are not finished. After an interruption, call it again to go on.

        Parameters
        ----------
        progress : bool, optional
            Show a progress bar for each row on stderr.
        before_row : callable, optional
            It gets a line that names each row as it starts, by when `rows` has all the earlier ones.
        workers : int, optional
            The most threads to use. By default, one for each core.

        Returns
        -------
        self : PaperExperiment
            The experiment, with all its rows.

        Raises
        ------
        BadImagesError
            If some images are bad. It comes at the end, names each, and holds the experiment on the others.
        """
        steps = [(table, label) for table in self.tables for label in table.rows]
        with threads.limit(workers):
            for number, (table, label) in enumerate(steps, 1):
                if not self.rows_of(table.name, label):
                    if before_row is not None:
                        before_row(f"{number}/{len(steps)}  {table.title.partition(':')[0]}: {label}")
                    self.rows += self._score(table, label, progress)
        return self._collection.outcome.deliver(self)

    def _score(self, table: Table, label: str, progress: bool) -> list[dict[str, Any]]:
        descriptors, classifier = table.rows[label]
        options: dict[str, Any] = self._options | table.options | {"progress": progress}
        if as_descriptor(descriptors[0]).learns:
            options["n_splits"] = min(options["n_splits"], _SPLITS_WITH_FITTING)
        labelled, dataset = {str(i): each for i, each in enumerate(descriptors)}, self._collection.dataset
        if table.name.endswith("retrieval"):
            rows = evaluate_retrieval(dataset, labelled, **options)
        else:
            rows = evaluate(dataset, labelled, classifier=classifier, **options)
        published = published_rows(table.name, table.published_set).get(label, [])
        return [
            {"table": table.name, "column": column} | row | {"descriptor": label, "published": figure}
            for row, column, figure in itertools.zip_longest(rows, table.columns, published)
        ]

    def rows_of(self, table: str, label: str | None = None) -> list[dict[str, Any]]:
        """Select finished rows.

        Parameters
        ----------
        table : str
            The name of a table or a curve.
        label : str, optional
            That of one descriptor.

        Returns
        -------
        rows : list of dict
            Those of `rows` that match.
        """
        return [row for row in self.rows if row["table"] == table and label in (None, row["descriptor"])]

    def _cells(self, table: Table) -> list[list[str]]:
        def cell(row: dict[str, Any]) -> str:
            ours = f"{row['accuracy']:.{table.digits}f}"
            return ours if row["published"] is None else f"{ours} ({row['published']:.{table.digits}f})"

        lines = [[printable(label), *map(cell, self.rows_of(table.name, label))] for label in table.rows]
        return [["", *table.columns], *(line for line in lines if len(line) > 1)]

    def __str__(self) -> str:
        text = io.StringIO()
        has_figures = any(row["published"] is not None for row in self.rows)
        print("Accuracy in %." + (" Published figures are in brackets." if has_figures else ""), file=text)
        for table in self.tables:
            if table.columns and (rows := self.rows_of(table.name)):
                print(f"\n{table.title} ({rows[0]['split']} split)\n", file=text)
                write_table(text, self._cells(table))
        return text.getvalue().rstrip()
