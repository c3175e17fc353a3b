import _thread
import contextlib
import gc
import itertools
import pickle
import signal
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import samples
import threadpoolctl
from numpy.testing import assert_array_equal
from PIL import Image

from texdesc import BadImagesError, describe, describe_many
from texdesc._engine import threads
from texdesc._engine.libraries import serial_blas

IMAGES = [samples.GRAVEL[i : i + 100 + i, : 200 - i] for i in range(90)]


@pytest.mark.parametrize("workers", [1, 3])
def test_mixed_sizes_keep_their_order(workers):
    expected = [describe(image, "lbp") for image in IMAGES]
    assert_array_equal(describe_many(iter(IMAGES), "lbp", workers=workers), expected)
    with ThreadPoolExecutor(workers) as executor:
        assert_array_equal(describe_many(IMAGES, "lbp", executor=executor), expected)


def test_paths_masks_and_progress(tmp_path, capsys):
    mask = IMAGES[0] > 100
    Image.fromarray(IMAGES[0]).save(tmp_path / "image.png")
    Image.fromarray(mask).save(tmp_path / "mask.png")
    images, masks = (
        [tmp_path / "image.png", str(tmp_path / "image.png"), IMAGES[0]],
        [mask, tmp_path / "mask.png", None],
    )
    expected = [describe(IMAGES[0], "mbp", mask=each) for each in (mask, mask, None)]
    assert_array_equal(describe_many(images, "mbp", masks=masks, progress=True), expected)
    assert "0/3" in capsys.readouterr().err


def test_shapes():
    stack = np.stack([image[:40, :60] for image in IMAGES[:5]])
    assert describe_many([], "lbp").shape == (0, 256)
    assert describe_many(stack, "lbp", cell_size=20).shape == (5, 2, 3, 256)
    assert describe_many(stack[..., None].repeat(3, -1), "lbp", channel_axis=-1).shape == (5, 768)


def test_a_stream_may_refill_one_buffer():
    buffer = np.empty((100, 100), np.uint8)

    def frames():
        for image in IMAGES:
            buffer[:] = image[:100, :100]
            yield buffer

    assert_array_equal(describe_many(frames(), "lbp"), describe_many([image[:100, :100] for image in IMAGES], "lbp"))


def test_a_stream_is_read_only_a_few_images_ahead():
    alive, counts = weakref.WeakValueDictionary(), []

    class Watched(np.ndarray):
        def __array_finalize__(self, _source):
            alive[id(self)] = self

    def frames():
        for _ in range(200):
            counts.append(len(alive))
            yield samples.GRAVEL.view(Watched)

    describe_many(frames(), "lbp", workers=2)
    assert 1 < max(counts) < 30


def test_ctrl_c_stops_an_endless_stream(request):
    # A shell's background job ignores the signal, and this test would then never end.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    taken = itertools.count()

    def frames():
        while True:
            if next(taken) == 20:
                _thread.interrupt_main()
            yield samples.GRAVEL

    with pytest.raises(KeyboardInterrupt):
        describe_many(frames(), "lbp", workers=2)
    assert next(taken) < 30


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        ("brick.png", {}, r"pass \[image\]"),
        (IMAGES[0], {}, "single image"),
        (np.zeros((50, 50, 3)), {}, "single image"),
        (np.zeros((3, 50, 50)), {"channel_axis": 0}, "single image"),
        ([*IMAGES, np.full((9, 9), np.nan)], {}, r"images\[90\]: image contains NaN"),
        (IMAGES[:2], {"masks": [None]}, "masks has only 1"),
        (IMAGES[:1], {"masks": [None, None]}, "masks has more"),
        (IMAGES, {"cell_size": 50}, r"images\[1\] gives features of shape"),
    ],
)
def test_bad_input(images, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        describe_many(images, "lbp", **options)


def test_bad_images_are_all_named_and_the_others_finished(tmp_path):
    flat = np.zeros((30, 30))
    images = [flat, np.full((30, 30), np.inf), flat + np.eye(30), tmp_path / "gone.png", None, IMAGES[0]]
    with pytest.raises(BadImagesError, match=r"(?s)3 of 6.*images\[1\].*gone\.png.*images\[4\]") as caught:
        describe_many(images, "lbp")
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.good.tolist() == [0, 2, 5]
    assert_array_equal(error.result, [describe(images[i], "lbp") for i in error.good])


@pytest.mark.parametrize("name", samples.DESCRIPTORS)
def test_images_that_go_together_equal_those_that_go_alone(name):
    shape = (50, 53) if name == "vz_mr8" else (24, 37)
    patches = [samples.make(kind, shape, seed) for kind in samples.KINDS for seed in range(2)]
    patches += [patches[0] / 255, patches[-1], patches[0] + 0.25]
    descriptor = samples.DESCRIPTORS[name]
    assert_array_equal(describe_many(patches, descriptor), [describe(patch, descriptor) for patch in patches])


def test_an_error_stops_the_other_threads_in_the_middle_of_their_images():
    steps = []

    def work(item):
        if item == 0:
            time.sleep(0.05)
            raise KeyboardInterrupt
        threads.run_all(lambda step: (steps.append(step), time.sleep(0.01)), range(10_000))

    with threads.limit(2), pytest.raises(KeyboardInterrupt):
        list(threads.ordered_map(work, range(2), 2))
    assert len(steps) < 5000


def test_the_threads_keep_within_a_containers_quota(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 7)
    monkeypatch.setattr(threads, "_available_cores", threads._available_cores.__wrapped__)
    assert threads.count_threads() == 7


def test_a_failed_job_frees_its_memory_at_once():
    def fail(_item):
        held.append(weakref.ref(large := np.empty(9)))
        raise MemoryError(len(large))

    held = []
    gc.disable()
    try:
        with contextlib.suppress(MemoryError):
            threads.run_all(fail, range(2))
        assert held
        assert all(reference() is None for reference in held)
    finally:
        gc.enable()


def test_overlapping_calls_give_blas_its_threads_back():
    def count_threads():
        return {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}

    first, second = serial_blas(), serial_blas()
    with serial_blas():  # It loads the libraries.
        pass
    with threadpoolctl.threadpool_limits(2):
        usual = count_threads()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert count_threads() == {1}
        assert count_threads() == usual


def test_other_threads_can_limit_blas_after_a_call_and_can_end_one():
    def count_threads(limit=None):
        with threadpoolctl.threadpool_limits(limit):
            return {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}

    with ThreadPoolExecutor(1) as other:
        with serial_blas():  # It loads the libraries.
            pass
        usual, call = count_threads(), serial_blas()
        call.__enter__()
        other.submit(call.__exit__, None, None, None).result()
        assert count_threads() == usual
        assert other.submit(count_threads, 1).result() == count_threads(1) == {1}
