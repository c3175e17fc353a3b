import numpy as np
import pytest
from click.testing import CliRunner

from texdesc import Gallery
from texdesc.cli import main
from texdesc.io import find_images


@pytest.fixture
def paths(class_folder):
    return find_images(class_folder)[::6]


@pytest.mark.parametrize(
    "labels", [[3, 10, 2], np.array([0.5, 1, 2]), [True, False, True], [("a", 1), ("a", 2), 7], ["1", "2", 3]]
)
def test_labels_keep_their_type(paths, labels, tmp_path):
    Gallery.build(paths[:2], labels[:2], "lbp").add(paths[2:], labels[2:]).save(tmp_path / "gallery.npz")
    given = Gallery.load(tmp_path / "gallery.npz").classify(paths).tolist()
    assert repr(given) == repr(labels.tolist() if isinstance(labels, np.ndarray) else labels)


def test_without_labels_it_searches_but_does_not_classify(paths, tmp_path):
    Gallery.build(paths[:2], descriptor="lbp").add(paths[2:], [5]).save(tmp_path / "gallery.npz")
    gallery = Gallery.load(tmp_path / "gallery.npz")
    assert gallery.labels.tolist() == ["", "", 5]
    assert gallery.search(paths, 1).indices.ravel().tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="has no class"):
        gallery.classify(paths)


def test_the_command_searches_for_several_queries(class_folder, paths):
    queries = [str(paths[0]), "gone.png", str(paths[2])]
    result = CliRunner().invoke(main, ["search", str(class_folder), *queries, "-k", "2", "--descriptor", "lbp"])
    lines = [line.split("\t") for line in result.stdout.splitlines()]
    assert (result.exit_code, "gone.png" in result.stderr, len(lines)) == (1, True, 4)
    assert [line[:2] for line in lines[::2]] == [[queries[0]] * 2, [queries[2]] * 2]
