import itertools

import numpy as np
import pytest
import samples
from numpy.testing import assert_array_equal
from PIL import Image

from texdesc import datasets, evaluate, read_image


@pytest.fixture
def outex(tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "000").mkdir()
    for i in range(3):
        Image.fromarray(samples.GRAVEL[i * 30 :][:30, :30]).save(tmp_path / "images" / f"00000{i}.bmp")
    (tmp_path / "000" / "test.txt").write_text("1\n000001.ras 7\n")
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        "2\n000000.ras 7\n000002.ras 3\n",
        "\ufeff\r\n2 \r\n\r\n000000.bmp\t7\r\n000002.bmp  3\r\n\r\n",
        "2\r000000.ras 7\r000002.ras 3",
    ],
)
def test_outex_lists(outex, text):
    (outex / "000" / "train.txt").write_bytes(text.encode())
    dataset = datasets.load(outex)
    assert (dataset.labels.tolist(), dataset.train.tolist(), dataset.test.tolist()) == ([7, 3, 7], [0, 1], [2])
    assert (dataset.images[1].mean(), dataset.images[1].std()) == pytest.approx((128, 20), abs=0.1)
    assert_array_equal(datasets.load_outex(outex, normalize=False).images[1], samples.GRAVEL[60:90, :30])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"2\n000000.ras 7\n", "announces 2 images, but lists 1"),
        (b"1\n000009.ras 7\n", "line 2: 000009.ras is not in the images folder"),
        (b"1\n000000.ras\n", "line 2: expected a file name and a class"),
        (b"", "must begin with the number"),
        ("1\n000000.ras 7".encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_outex_lists(outex, content, message):
    (outex / "000" / "train.txt").write_bytes(content)
    with pytest.raises(ValueError, match=f"train.txt.*{message}"):
        datasets.load(outex)


def test_folder_of_classes(class_folder):
    dataset = datasets.load(class_folder)
    assert (len(dataset), dataset.groups, dataset.labels[0]) == (18, None, "=grass")
    assert datasets.load_folder(class_folder, groups="(.*)_tile").groups[:4].tolist() == ["photo0"] * 3 + ["photo1"]
    with pytest.raises(ValueError, match="does not match photo0_tile0"):
        datasets.load_folder(class_folder, groups="slide")
    dataset.images[0].rename(class_folder / "loose.png")
    with pytest.raises(ValueError, match=r"loose\.png has no class"):
        datasets.load(class_folder)


def test_subfolders_of_classes_are_groups(class_folder):
    for path in datasets.load(class_folder).images:
        (folder := path.parent / path.name[:6]).mkdir(exist_ok=True)
        path.rename(folder / path.name)
    assert datasets.load(class_folder).groups.tolist() == (["photo0"] * 3 + ["photo1"] * 3) * 3


def test_an_outex_suite_is_not_a_folder_of_classes(outex):
    with pytest.raises(ValueError, match="only one class, images"):
        datasets.load_folder(outex, groups=".")


def test_brodatz_sheets(tmp_path):
    for number in (2, 10, 14):
        Image.fromarray(samples.GRAVEL).save(tmp_path / f"D{number}.png")
    dataset = datasets.load(tmp_path)
    assert dataset.labels.tolist() == ["D2"] * 9 + ["D10"] * 9
    assert_array_equal(dataset.images[5], samples.GRAVEL[170:340, 340:510])
    turned = datasets.load_brodatz(tmp_path, tiles=2, rotate=True).images
    assert np.shape(turned) == (8, 128, 128)
    assert not np.array_equal(turned[0], turned[4])
    assert np.min(np.array(turned)[:, ::127, ::127]) > 0


@pytest.mark.parametrize("fields", [{"labels": [0]}, {"train": [0]}, {"train": [0], "test": [2]}, {"masks": [None]}])
def test_inconsistent_dataset(fields):
    with pytest.raises(ValueError, match=list(fields)[-1]):
        datasets.Dataset(**{"images": [samples.GRAVEL] * 2, "labels": [0, 1]} | fields)


def test_outex_as_it_ships_is_our_normalised_copy(data_folder, tc10):
    shipped = read_image(data_folder / "outex_ras_sample" / "000000.ras")
    assert np.abs(shipped.astype(int) - tc10.images[0]).max() <= 1


def move(folder, rule):
    for i, path in enumerate(sorted(folder.glob("*/photo*"))):
        (target := folder / rule(i, path.parent.name) / path.name).parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)


@pytest.mark.parametrize(
    ("sides", "n_test"), [("train train test", 6), ("Train val test", 6), ("training valid valid", 12)]
)
def test_train_and_test_folders_are_a_split(class_folder, sides, n_test):
    move(class_folder, lambda i, label: f"{sides.split()[i % 3]}/{label}")
    dataset = datasets.load(class_folder)
    assert (len(set(dataset.labels)), len(dataset.test), dataset.groups) == (3, n_test, None)
    assert {dataset.images[i].parts[-3] for i in dataset.train} == {sides.split()[0]}
    (class_folder / "thumbnails").mkdir()
    dataset.images[0].rename(class_folder / "thumbnails" / "a.png")
    with pytest.warns(UserWarning, match="beside the split"):
        assert len(set(datasets.load(class_folder).labels)) == 3


def test_strays_do_not_change_the_protocol(class_folder):
    move(class_folder, lambda i, label: f"{label}/old" if i < 2 else label)
    assert datasets.load(class_folder).groups is None
    move(class_folder, lambda i, label: f"{label}/{i % 2}" if i else label)
    assert datasets.load(class_folder).groups is not None


def test_classes_in_file_names(class_folder):
    assert set(datasets.load(class_folder / "brick", labels="(.*)_tile").labels) == {"photo0", "photo1"}


def test_choosing_an_outex_problem(outex):
    (outex / "000").rename(outex / "001")
    (outex / "001" / "train.txt").write_text("1\n000000.ras 7\n")
    assert len(datasets.load(outex, problem="001")) == 2
    with pytest.raises(ValueError, match=r"problem must be one of .*001, not '000'"):
        datasets.load(outex)


def test_kth_tips2_leaves_one_sample_out(tmp_path):
    for i, (label, sample) in enumerate(itertools.product(("cork", "wool"), "abcd")):
        (folder := tmp_path / label / f"sample_{sample}").mkdir(parents=True)
        Image.fromarray(samples.GRAVEL[i * 30 :][:30, :30]).save(folder / "scale_2_im_1_col.png")
    dataset = datasets.load_kth_tips2(tmp_path)
    assert dataset.labels.tolist() == ["cork"] * 4 + ["wool"] * 4
    assert dataset.groups.tolist() == [f"sample_{sample}" for sample in "abcd"] * 2
    assert evaluate(dataset, "lbp")[0]["split"] == "leave-one-group-out"


def test_kth_tips2_in_flat_folders(tmp_path):
    for label, letter, number in itertools.product(["cork", "wool"], "abcd", range(2)):
        (tmp_path / label).mkdir(exist_ok=True)
        (tmp_path / label / f"16{letter}-scale_10_im_{number}_col.png").touch()
    (tmp_path / "wool" / "zebra.png").touch()
    expected = [f"sample_{letter}" for letter in "aabbccdd" * 2] + ["wool/zebra.png"]
    assert datasets.load(tmp_path).groups.tolist() == datasets.load_kth_tips2(tmp_path).groups.tolist() == expected
