"""The papers' experiments, from Python and from the command."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from texdesc import BadImagesError, datasets, evaluate, plot
from texdesc.cli import main
from texdesc.evaluation import PaperExperiment
from texdesc.evaluation.papers import experiment as experiments
from texdesc.evaluation.papers.published import published_rows
from texdesc.evaluation.papers.tables import PAPERS


@pytest.fixture
def few():
    return datasets.load_demo().select(np.arange(0, 192, 16))


@pytest.mark.parametrize(("paper", "n_own_rows"), [("rambp", 11), ("brint", 7)])
def test_every_row_runs_and_ones_own_joins_them(few, paper, n_own_rows):
    experiment = PaperExperiment(few, paper, {"mine": np.std}, repeats=1).run()
    own = [row for row in experiment.rows if row["descriptor"] == "mine"]
    assert len(own) == n_own_rows
    assert own[0]["accuracy"] == evaluate(few, np.std)[0]["accuracy"]
    assert all(experiment.rows_of(table.name, label) for table in experiment.tables for label in table.rows)
    assert "(fixed split)" in str(experiment)
    assert all(row["published"] is None for row in experiment.rows)
    assert len(plot.paper_curves(experiment).axes) == 3


@pytest.mark.parametrize("name", ["TC10", "TC11", "TC12_000", "TC12_001", "TC23", "Brodatz", "KTH-TIPS2b"])
def test_published_figures_fit_their_tables(few, name):
    few.name, n_found = name, 0
    for table in (table for tables in PAPERS.values() for table in tables(few, {}, 1)):
        for label, figures in published_rows(table.name, table.published_set).items():
            assert (label in table.rows, len(figures)) == (True, len(table.columns))
            n_found += 1
    assert n_found >= 17


def test_an_interrupted_run_keeps_its_rows_and_goes_on(few):
    def interrupt(row):
        if row.endswith("LBP ri"):
            raise KeyboardInterrupt

    few.name, few.images[0] = "TC10", "no such file"
    experiment = PaperExperiment(few, "rambp")
    experiment.tables = experiment.tables[:1]
    with pytest.raises(KeyboardInterrupt):
        experiment.run(before_row=interrupt)
    assert str(experiment).splitlines()[-1].split()[::3] == ["LBP", "(99.69)"]
    started = []
    with pytest.raises(BadImagesError, match="no such file"):
        experiment.run(before_row=started.append)
    assert (len(started), len(experiment.rows)) == (15, 17)


def test_the_command_keeps_finished_rows_and_the_old_file(class_folder, tmp_path, monkeypatch):
    def evaluate_until_interrupted(dataset, descriptors, **options):
        if descriptors["0"] == "ilbp":
            raise KeyboardInterrupt
        return evaluate(dataset, descriptors, **options)

    monkeypatch.setattr(experiments, "evaluate", evaluate_until_interrupted)
    (output := tmp_path / "rows.csv").write_text("old")
    command = ["evaluate", str(class_folder), "--paper", "rambp", "--splits", "2"]
    result = CliRunner().invoke(main, [*command, "-o", str(output)])
    assert (result.exit_code, "LBP ri" in result.stdout, output.read_text()) == (1, True, "old")
    assert pd.read_csv(tmp_path / "rows.partial.csv").descriptor.tolist() == ["LBP", "LBP riu2", "LBP ri"]
    assert "-k cannot go with --paper" in CliRunner().invoke(main, [*command, "-k", "3"]).stderr


def test_only_a_whole_published_set_has_its_name(tc10):
    assert repr(tc10) == "<Dataset: TC10, 4320 images, 24 classes, 480 to train and 3840 to test>"
    assert tc10.select(np.arange(1000)).name == ""
