"""Threads, processes and unusual installations. Each runs in a new interpreter."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import texdesc

PRELUDE = """
import numpy as np, texdesc
image = np.random.default_rng(0).integers(0, 256, (300, 600), np.uint8)
"""


def run(folder, code, **environment):
    (folder / "script.py").write_text(PRELUDE + textwrap.dedent(code))
    env = {key: value for key, value in (os.environ | environment).items() if value is not None}
    result = subprocess.run(
        [sys.executable, "script.py"], cwd=folder, env=env, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.fixture
def private_copy(tmp_path):
    """A copy of the package beside the script, which imports it in place of the installed one."""
    return shutil.copytree(
        Path(texdesc.__file__).parent, tmp_path / "texdesc", ignore=shutil.ignore_patterns("__pycache__")
    )


def test_eight_threads_at_once_with_the_first_import_and_compile(tmp_path):
    code = """
    import threading
    from concurrent.futures import ThreadPoolExecutor
    barrier, names = threading.Barrier(8), ["rambp", "robust", "lbp", "mrelbp"] * 2
    def work(name):
        barrier.wait()
        return texdesc.describe(image, name)
    results = list(ThreadPoolExecutor(8).map(work, names))
    print(all(np.array_equal(result, texdesc.describe(image, name)) for result, name in zip(results, names)))
    """
    assert run(tmp_path, code, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == "True"


@pytest.mark.parametrize("method", ["spawn"] + ["fork"] * hasattr(os, "fork"))
def test_process_pools_after_a_first_call(tmp_path, method):
    code = f"""
    import multiprocessing
    if __name__ == "__main__":
        expected = texdesc.rambp(image, workers=2)
        with multiprocessing.get_context({method!r}).Pool(2) as pool:
            print(all(np.array_equal(codes, expected) for codes in pool.map(texdesc.rambp, [image] * 4)))
    """
    assert run(tmp_path, code) == "True"


def test_nowhere_to_write_a_cache(tmp_path, private_copy):
    # Files in the way block even root, which ignores permissions.
    (private_copy / "_kernels" / "__pycache__").touch()
    (tmp_path / "home").touch()
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"], str(tmp_path / "home"))
    code = "print(texdesc.__file__, texdesc.lbp(image * 0).min())"
    assert run(tmp_path, code, NUMBA_CACHE_DIR=None, **home) == f"{private_copy / '__init__.py'} 255"
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_changed_helper_retires_the_cached_kernel(tmp_path, private_copy):
    code = "print(texdesc.lbp(image * 0, method='uniform').max())"
    assert run(tmp_path, code, NUMBA_CACHE_DIR=None) == "8"
    assert list(private_copy.rglob("*.nbi"))
    helper = private_copy / "_kernels" / "encode.py"
    helper.write_text(helper.read_text().replace("ones += bit", "ones += bit + bit"))
    assert run(tmp_path, code, NUMBA_CACHE_DIR=None) == "16"


def test_processes_that_compile_at_once_never_share_a_cache_file(tmp_path):
    # Deleting the index between two runs leaves each as blind to the other as a race would.
    for dtype in ("u1", "f8"):
        run(tmp_path, f"texdesc.lbp(image.astype({dtype!r}))", NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        next(tmp_path.rglob("ring_patterns.lbp*.nbi")).unlink()
    assert len(list(tmp_path.rglob("ring_patterns.lbp*.nbc"))) == 2


def test_vector_loads_obey_numbas_bounds_checks(tmp_path):
    code = """
    from texdesc._kernels.median import median_filter_of, median_networks
    try:
        median_filter_of(3)(image[None, :9, :65].copy(), median_networks(3), image[None, :7, :63].copy())
    except IndexError:
        print("caught")
    """
    assert run(tmp_path, code, NUMBA_BOUNDSCHECK="1") == "caught"


def test_without_the_extras(tmp_path):
    code = """
    import sys
    sys.modules.update(matplotlib=None, dask=None, pandas=None)
    from texdesc import *
    print(evaluate(datasets.load_demo(), "lbp")[0]["runs"])
    for extra in ("plot", "dask"):
        try:
            getattr(texdesc, extra)
        except ImportError as error:
            print(f"texdesc[{extra}]" in str(error))
    """
    assert run(tmp_path, code).split() == ["1", "True", "True"]


def test_a_cpu_without_wide_vectors_gives_the_same_bits(tmp_path):
    code = """
    import hashlib
    noisy = texdesc.noise.salt_and_pepper(texdesc.noise.gaussian_blur(image[:80, :90], 1), 0.3, rng=0)
    deep = noisy + image[100:180, :90] * np.uint16(3)
    results = [texdesc.rambp(noisy), texdesc.bdnd(deep), texdesc.lbp(deep, 24, 3), *texdesc.brint(noisy, 4)]
    results += [texdesc.describe(noisy), texdesc.chi2_distance(deep)]
    print([hashlib.sha256(result).hexdigest() for result in results])
    """
    assert run(tmp_path, code, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == run(tmp_path, code)


@pytest.mark.parametrize(
    "sabotage",
    [
        "caching.IndexDataCacheFile._save_data = lambda *_: open('/' + 'long' * 999, 'w')",
        "del caching.IndexDataCacheFile._data_name",
    ],
)
def test_a_cache_that_fails_costs_only_a_compilation(tmp_path, sabotage):
    code = f"from numba.core import caching; {sabotage}; print(texdesc.lbp(image * 0).min())"
    assert run(tmp_path, code, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == "255"


def test_a_package_can_add_a_descriptor_to_the_command(tmp_path):
    (tmp_path / "plugin.py").write_text("import texdesc\nclass Mine(texdesc.descriptors.MBP):\n    name = 'mine'")
    (info := tmp_path / "plugin-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1")
    (info / "entry_points.txt").write_text("[texdesc.descriptors]\nmine = plugin:Mine")
    assert "mine" in run(tmp_path, "import texdesc.cli; texdesc.cli.main(['demo', '--descriptor', 'mine'])")
