import csv
import itertools
import os
import subprocess
import sys
import types

import click
import numpy as np
import pytest
import samples
import tifffile
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from PIL import Image
from skimage import data

from texdesc import Gallery, describe, read_image
from texdesc.cli import main
from texdesc.cli import options as shared_options
from texdesc.datasets import Dataset
from texdesc.evaluation.degradations import DEGRADATIONS

GRAVEL = "砂利 $x^$"


def run(*args):
    result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def fail(*args):
    result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1), result.stderr
    return result.stderr


@pytest.fixture
def query(tmp_path):
    Image.fromarray(samples.GRAVEL[400:, 400:]).save(tmp_path / "query.png")
    return tmp_path / "query.png"


@pytest.fixture
def saved(class_folder, tmp_path):
    run(
        "describe",
        class_folder,
        "-o",
        tmp_path / "g.npz",
        "--descriptor",
        "lbp",
        "--param",
        "radii=1,2",
        "--param",
        "method=uniform",
    )
    return tmp_path / "g.npz"


def test_help_does_not_import_numba_and_lists_every_name():
    command = [sys.executable, "-X", "importtime", "-m", "texdesc", "evaluate", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "click" in result.stderr
    assert "numba" not in result.stderr
    assert all(name in result.stdout for name in [*samples.DESCRIPTORS, *DEGRADATIONS])


def test_demo():
    scores = {line.split()[0]: list(map(float, line.split()[1:])) for line in run("demo").splitlines()[3:]}
    assert scores["lbp"][2] < 50 < scores["rambp"][2] <= scores["robust"][2]
    assert scores["classifier"][4] > 95


def test_npz_records_how_it_was_made(saved):
    with np.load(saved, allow_pickle=False) as stored:
        assert (stored["format_version"], stored["descriptor"], stored["revision"]) == (1, "lbp", 1)
        assert stored["labels"].tolist() == np.repeat(["=grass", "brick", GRAVEL], 6).tolist()
        assert_array_equal(
            stored["features"][7], describe(read_image(stored["paths"][7]), "lbp", radii=(1, 2), method="uniform")
        )


def test_csv_keeps_names_as_text(class_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(class_folder)
    run("describe", "=grass", GRAVEL, "-o", tmp_path / "g.CSV", "--descriptor", "mbp")
    with (tmp_path / "g.CSV").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert [rows[0][:3], rows[1][:2], rows[-1][1]] == [
        ["path", "label", "mbp_code0"],
        ["'=grass/photo0_tile0.png", "'=grass"],
        GRAVEL,
    ]
    assert_array_equal(np.array(rows[1][2:], float), describe(read_image("=grass/photo0_tile0.png"), "mbp"))


def test_classify_and_search_agree_between_a_folder_and_its_file(class_folder, saved, query):
    options = ["--descriptor", "lbp", "--param", "radii=[1,2]", "--param", "method=uniform"]
    line = run("classify", saved, query, "-k", 3)
    assert line == run("classify", class_folder, query, *options) == run("classify", saved, query, *options)
    matches = [match.split("\t") for match in run("search", saved, query).splitlines()]
    assert line.rstrip().split("\t") == [str(query), GRAVEL, matches[0][2]]
    assert len(matches) == 5
    assert run("classify", class_folder, query).split("\t")[1] == GRAVEL


@pytest.mark.parametrize(
    "options", [["--descriptor", "mbp"], ["--param", "radius=1"], ["--param", "method=default"], ["--color"]]
)
def test_unlike_features_are_never_compared(saved, query, options):
    assert "cannot be compared" in fail("classify", saved, query, *options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"revision": 99}, "revision 99"),
        ({"format_version": 2}, "Upgrade texdesc"),
        ({"labels": np.array([{}] * 18)}, "not a gallery"),
        ({"labels": ["a"]}, "differ in number"),
    ],
)
def test_foreign_galleries(saved, query, change, message):
    np.savez(saved, **dict(np.load(saved)) | change)
    assert message in fail("search", saved, query)


def test_an_image_is_not_a_gallery(query):
    assert "query.png: not a gallery" in fail("classify", query, query)


def finish(*args):
    """Run a command that meets bad files."""
    result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == 1
    return result


def test_bad_files_are_all_named_and_cost_no_good_ones(class_folder, saved, query):
    before, fresh = saved.read_bytes(), saved.with_name("fresh.npz")
    (class_folder / "brick" / "bad\n.png").write_text("not an image")
    (class_folder / "brick" / "gone.png").symlink_to("nowhere")
    Image.fromarray(samples.GRAVEL[:2, :2]).save(class_folder / GRAVEL / "tiny.png")
    for output in (saved, fresh):
        errors = finish("describe", class_folder, "-o", output, "--descriptor", "lbp").stderr
        assert all(name in errors for name in (r"bad\n.png: not an image", "gone.png", "tiny.png: image is 2×2"))
    assert saved.read_bytes() == before
    assert len(Gallery.load(saved.with_name("g.partial.npz")).paths) == len(Gallery.load(fresh).paths) == 18

    result = finish("classify", class_folder, query.with_name("missing.png"), query)
    assert result.stdout.split("\t")[:2] == [str(query), GRAVEL]
    assert "missing.png" in result.stderr
    result = finish("evaluate", class_folder, "--degradation", "none", "--descriptor", "clbp")
    assert "18 images, 3 classes, random split" in result.stderr
    assert "clbp" in result.stdout


def test_append(class_folder, saved, query):
    for _ in range(2):
        run("describe", query, "-o", saved, "--append")
    gallery = Gallery.load(saved)
    assert (len(gallery.paths), gallery.params["radii"]) == (19, (1, 2))
    assert run("search", saved, query).split("\t")[0] == str(query)
    assert "cannot be compared" in fail("describe", query, "-o", saved, "--append", "--descriptor", "mbp")


@pytest.mark.parametrize("name", ["vz_patch", "glcm", "lbp+glcm"])
def test_any_descriptor_makes_a_gallery(class_folder, query, tmp_path, name):
    run("describe", class_folder, "-o", tmp_path / "g.npz", "--descriptor", name)
    assert run("classify", tmp_path / "g.npz", query) == run("classify", class_folder, query, "--descriptor", name)
    assert run("classify", tmp_path / "g.npz", query).split("\t")[1] == GRAVEL


def test_classes_in_file_names(class_folder, query, tmp_path):
    (flat := tmp_path / "flat").mkdir()
    for path in list(class_folder.glob("*/photo*")):
        path.rename(flat / f"{path.parent.name}_{path.name}")
    assert "--class-pattern" in fail("evaluate", flat)
    assert run("classify", flat, query, "--class-pattern", "(.*)_photo").split("\t")[1] == GRAVEL
    assert "class brick" in run("evaluate", flat, "--class-pattern", "(.*)_photo", "--per-class", "--train-size", 2)


@pytest.mark.parametrize("offset", [6, 8, 10, 60])
def test_a_damaged_gallery_gives_one_line(saved, query, offset):
    content = bytearray(saved.read_bytes())
    content[content.index(b"PK\x01\x02") + offset] ^= 0x61  # Its version, its flags, its compression or its name.
    saved.write_bytes(content)
    assert "g.npz: not a gallery" in fail("search", saved, query)


def test_links_that_lead_nowhere_give_one_line(class_folder, query, tmp_path):
    (tmp_path / "loop.npz").symlink_to("loop.npz")
    assert "loop.npz" in fail("describe", query, "-o", tmp_path / "loop.npz")
    for name, target in (("oak", "unmounted"), ("loop", "loop")):
        (class_folder / name).symlink_to(target)
        assert f"{name} is a link that leads nowhere" in fail("evaluate", class_folder)
        (class_folder / name).unlink()


def test_running_out_of_memory_gives_one_line(query, tmp_path, monkeypatch):
    monkeypatch.setattr(Gallery, "build", lambda *_, **__: np.empty(2**60, np.uint8))
    assert "Out of memory" in fail("describe", query, "-o", tmp_path / "g.npz")


def test_a_read_only_destination_is_refused_before_the_work(saved):
    saved.chmod(0o444)
    before = sorted(saved.parent.iterdir())
    assert "g.npz is read-only" in fail("describe", "no such image.png", "-o", saved)
    assert sorted(saved.parent.iterdir()) == before


def test_redirected_output_in_a_narrow_code_page(class_folder, query):
    command = [sys.executable, "-m", "texdesc", "classify", class_folder, query]
    result = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True)
    assert GRAVEL in result.stdout.decode()


def test_on_windows_only_paths_are_globs(class_folder, monkeypatch, capsys):
    monkeypatch.chdir(class_folder / "brick")
    monkeypatch.setattr(shared_options, "sys", types.SimpleNamespace(platform="win32"))
    monkeypatch.setattr(click.core, "os", types.SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["texdesc", "classify", "..", "*.png", "--class-pattern", "p[a-z]*[01]*"])
    main(standalone_mode=False)
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines()] == ["photo0", "photo1"]


def test_an_interrupted_write_leaves_the_old_output(saved, monkeypatch):
    def interrupted(path, **_arrays):
        path.write_text("half")
        raise KeyboardInterrupt

    before, gallery = {path: path.stat().st_size for path in saved.parent.iterdir()}, Gallery.load(saved)
    monkeypatch.setattr(np, "savez", interrupted)
    with pytest.raises(KeyboardInterrupt):
        gallery.save(saved)
    assert {path: path.stat().st_size for path in saved.parent.iterdir()} == before


def test_masks_match_by_stem_and_then_by_subfolder(class_folder, query, tmp_path):
    masks, output = tmp_path / "masks", tmp_path / "g.npz"
    masks.mkdir()
    assert "query.png has no mask" in fail("classify", class_folder, query, "--masks", masks)
    Image.fromarray(np.tri(112, dtype=bool)).save(masks / "query.tif")
    assert run("classify", class_folder, query, "--masks", masks).split("\t")[1] == GRAVEL
    for i, path in enumerate(sorted(class_folder.glob("*/photo*"))):
        (masks / path.parent.name).mkdir(exist_ok=True)
        Image.fromarray(np.tri(*read_image(path).shape, i, bool)).save(masks / path.parent.name / f"{path.stem}.png")
    run("describe", class_folder, "-o", output, "--masks", masks, "--descriptor", "lbp")
    image = read_image((gallery := Gallery.load(output)).paths[8])
    assert_array_equal(gallery.features[8], describe(image, "lbp", mask=np.tri(*image.shape, 8)))
    assert run("search", output, query, "--masks", masks) == run(
        "search", class_folder, query, "--masks", masks, "--descriptor", "lbp"
    )
    assert "100.00" in run("evaluate", class_folder, "--masks", masks, "--degradation", "none")


def test_evaluate(class_folder, tmp_path):
    options = [
        "--descriptor",
        "rambp",
        "--descriptor",
        "ambp",
        "--param",
        "radius=6",
        "--groups",
        "(.*)_tile",
        "-k",
        "1,3",
    ]
    lines = run(
        "evaluate", class_folder, *options, "--degradation", "salt_and_pepper=0,0.3", "-o", tmp_path / "t.csv"
    ).splitlines()
    with (tmp_path / "t.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(lines) - 1 == 8
    assert (rows[0]["split"], rows[0]["radius"], rows[-1]["radius"]) == ("leave-one-group-out", "6", "")


def test_bad_options(class_folder, query, tmp_path):
    assert "must end in .npz or .csv" in fail("describe", query, "-o", query)
    assert "does not exist" in fail("describe", query, "-o", tmp_path / "no" / "g.npz")
    assert "must be one of" in fail("describe", query, "-o", tmp_path / "g.npz", "--descriptor", "lpb")
    assert "no parameter 'P'" in fail("evaluate", class_folder, "--descriptor", "lbp", "--param", "P=8")
    assert "k is 50" in fail("search", class_folder, query, "-k", 50, "--descriptor", "lbp")
    assert "only one class" in fail("classify", class_folder / "brick", query, "--descriptor", "lbp")
    query.rename(class_folder / "loose.png")
    assert "loose.png has no class" in fail("classify", class_folder, class_folder / "loose.png", "--descriptor", "lbp")


def write_tiles(folder, top, count=4):
    folder.mkdir(parents=True)
    for i in range(count):
        Image.fromarray(samples.GRAVEL[top:, 64 * i :][:64, :64]).save(folder / f"{i}.png")


def test_append_tells_files_by_where_they_lie(tmp_path, monkeypatch):
    def append_from(day):
        monkeypatch.chdir(tmp_path / day)
        run("describe", "imgs", "-o", "../g.npz", "--append", "--descriptor", "lbp")
        return len(Gallery.load("../g.npz").paths)

    write_tiles(tmp_path / "day1/imgs", 0)
    write_tiles(tmp_path / "day2/imgs", 64)
    assert [append_from("day1"), append_from("day2")] == [4, 8]
    Image.fromarray(samples.GRAVEL).save(tmp_path / "day1/imgs/0.png")
    assert append_from("day1") == 8
    (tmp_path / "day2").rename(tmp_path / "moved")
    assert append_from("moved") == 8


def test_appends_at_once_lose_nothing(tmp_path):
    command = [sys.executable, "-m", "texdesc", "describe", "--descriptor", "lbp", "-o", "g.npz", "--append"]
    for i, name in enumerate("abc"):
        write_tiles(tmp_path / name, 64 * i)
    assert [job.wait() for job in [subprocess.Popen([*command, name], cwd=tmp_path) for name in "abc"]] == [0] * 3
    assert len(Gallery.load(tmp_path / "g.npz").paths) == 12


@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_missing_label_is_no_class(missing):
    images = [samples.GRAVEL[:40, x : x + 40] for x in (0, 50, 100)]
    assert Gallery.build(images, ["a", missing, "b"], "lbp").labels.tolist() == ["a", "", "b"]
    with pytest.raises(ValueError, match=r"labels\[1\] is (None|nan)"):
        Dataset(images, ["a", missing, "b"])


def test_a_class_prints_as_it_is_and_a_flag_is_read_in_any_case(tmp_path):
    write_tiles(tmp_path / "classes/-1", 0)
    write_tiles(tmp_path / "classes/+1", 64)
    assert run("classify", tmp_path / "classes", tmp_path / "classes/-1/0.png").split("\t")[1] == "-1"
    run("describe", tmp_path / "classes", "-o", tmp_path / "g.npz", "--descriptor", "glcm", "--param", "merge=false")
    assert Gallery.load(tmp_path / "g.npz").params["merge"] is False


@pytest.mark.parametrize(
    "commands",
    [
        ["search . a/0.tif"],
        ["classify . a/0.tif"],
        ["evaluate . --degradation none --descriptor lbp"],
        ["segment a/0.tif --regions 2 -o ../labels.png"],
        ["describe . -o ../m.npz", "search ../m.npz a/0.tif"],
        ["train . --no-augment -o ../m.npz", "classify ../m.npz a/0.tif"],
        ["inspect a -o ../m.npz", "inspect ../m.npz b/0.tif"],
    ],
)
def test_every_command_takes_a_channel_and_a_model_remembers_it(commands, tmp_path, monkeypatch):
    outputs = []
    for folder, options in (("grey", []), ("channels", ["--channel", "1"])):
        for label, i in itertools.product("ab", range(4)):
            (tmp_path / folder / label).mkdir(parents=True, exist_ok=True)
            tile = (samples.GRAVEL if label == "a" else data.brick())[:64, 64 * i : 64 * i + 64]
            pages = np.array([tile.T // 2, tile] if options else [tile])
            tifffile.imwrite(tmp_path / folder / label / f"{i}.tif", pages, imagej=True, metadata={"axes": "CYX"})
        monkeypatch.chdir(tmp_path / folder)
        outputs.append([run(*commands[0].split(), *options), *(run(*each.split()) for each in commands[1:])])
    assert outputs[0] == outputs[1]
    assert outputs[0][-1]
