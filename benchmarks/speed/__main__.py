"""Print texdesc's speed as a ratio to its peers, timed in the same run.

python -m benchmarks.speed [--write] [SECTION...]

--write also puts the sections `headline`, `detours` and `memory` into docs/performance.md, whose figures are for AVX2.
"""

import functools
import os
import platform
import sys
import warnings
from importlib.metadata import version

import llvmlite.binding
import mahotas.features
import numpy as np
from skimage.util import img_as_float, img_as_uint, random_noise

import texdesc
from texdesc.descriptors import as_descriptor
from texdesc.sklearn import Chi2Classifier, TextureFeatures

from ..markdown import choose, place, table
from . import jobs, plain, recipes
from .suite import collections, footprint, images
from .suite.inputs import CALLS, CONTENTS, DESCRIPTORS, DTYPES, SIZES, make_histograms, make_image, make_patches
from .timing import race, seconds

warnings.filterwarnings("ignore", "Applying `local_binary_pattern` to floating-point")

LBP_HISTOGRAMS = {
    "scikit-image": recipes.lbp_histogram,
    "OpenCV": recipes.opencv_histogram,
    "mahotas": lambda image: mahotas.features.lbp(image, 1, 8),
}
NOISE = {
    "salt_and_pepper": lambda image, density: random_noise(image, "s&p", amount=density),
    "gaussian_noise": lambda image, sigma: random_noise(image, "gaussian", var=(sigma / 255) ** 2),
}


def times(ratio):
    return f"{ratio:.0f}×" if ratio >= 20 else f"{ratio:.1f}×" if ratio >= 1 else f"{ratio:.2f}×"


def beside_lbp(label, inputs, calls):
    """Each call on each image, beside scikit-image's LBP (8,1) on the same image."""
    columns = []
    for make in inputs.values():
        peer = seconds(recipes.lbp, image := make())
        ratios = [times(peer / seconds(call, image)) for call in calls.values()]
        columns.append([f"{peer / image.size * 1e9:.0f} ns a pixel", *ratios])
    return table([label, *inputs], zip(["scikit-image's LBP", *calls], *columns, strict=True))


HEADLINE = {name: CALLS[name] for name in ("rambp", "lbp", "describe, robust")}


def milliseconds(duration):
    return f"{1000 * duration:.{2 if duration < 0.001 else 1 if duration < 0.02 else 0}f}"


def headline():
    """Each job beside its peer"""
    rows = []
    for job, size, interface in jobs.HEADLINE:
        ours, peer = race(job, size, [interface])[interface]
        rows.append([job.title, size, job.peer_name, milliseconds(ours), times(peer / ours)])
    return table(["job", "input", "beside", "our time, ms", "our speed"], rows, 3)


def _by_interface(cases):
    rows = []
    for job, size, chosen in cases:
        for interface, (ours, peer) in race(job, size, chosen).items():
            rows.append([job.title, size, interface, milliseconds(ours), times(peer / ours)])
    return table(["job", "input", "through", "our time, ms", "our speed"], rows, 3)


def detours():
    """Some jobs through Dask and the command"""
    return _by_interface((job, size, [interface]) for job, size, interface in jobs.DETOURS)


def interfaces():
    """Every job through every interface

    Dask has one thread. The command's peer is a script that reads the same files, and writes nothing."""
    return _by_interface((job, size, None) for job in jobs.JOBS for size in job.inputs)


def sizes():
    """Every function, by size

    An 8-bit texture."""
    return beside_lbp("call", {f"{side}²": lambda side=side: make_image(side) for side in SIZES}, CALLS)


def contents():
    """By content

    8-bit, 512²."""
    return beside_lbp("call", {name: lambda name=name: make_image(512, name) for name in CONTENTS}, HEADLINE)


def dtypes():
    """By dtype

    A 512² texture. The last two columns are the 8-bit image, converted."""
    inputs = {name: lambda name=name: make_image(512, "texture", name) for name in DTYPES}
    inputs |= {
        convert.__name__: lambda convert=convert: convert(make_image(512)) for convert in (img_as_uint, img_as_float)
    }
    return beside_lbp(
        "call", inputs, HEADLINE | {f"describe, {name}": CALLS[f"describe, {name}"] for name in DESCRIPTORS[3:]}
    )


def windows():
    """By `max_window`

    8-bit, 512²."""
    calls = {
        f"rambp, max_window={side}": lambda image, side=side: texdesc.rambp(image, max_window=side, workers=1)
        for side in range(3, 12, 2)
    }
    return beside_lbp(
        "call", {name: lambda name=name: make_image(512, name) for name in ("texture", "50% noise", "90% noise")}, calls
    )


def lbp():
    """LBP beside the same call

    `lbp` beside scikit-image with the same arguments, on a 512² texture. Then `describe(image, "lbp")` beside each
    peer's histogram of LBP (8,1): the least ratio over every content and dtype, or at 4096² over 8-bit and
    float64 textures."""
    rings, methods = images.LbpRings.params
    rows = []
    for ring, dtype in ((ring, dtype) for ring in rings for dtype in ("8-bit", "float64")):
        image = make_image(512, "texture", dtype)
        ratios = [
            seconds(recipes.lbp, image, *ring, m) / seconds(texdesc.lbp, image, *ring, m, workers=1) for m in methods
        ]
        rows.append([f"{ring}, {dtype}", *map(times, ratios)])
    worst = []
    for side in SIZES:
        grid = (
            [(c, d) for c in CONTENTS for d in DTYPES]
            if side < 4096
            else [("texture", "8-bit"), ("texture", "float64")]
        )
        ratios = []
        for cell in grid:
            ours = seconds(CALLS["describe, lbp"], image := make_image(side, *cell))
            ratios.append([seconds(peer, image) / ours for peer in LBP_HISTOGRAMS.values()])
        worst.append([f"{side}²", *map(times, np.min(ratios, axis=0))])
    return table(["ring", *methods], rows) + "\n" + table(["size", *LBP_HISTOGRAMS], worst)


def rivals():
    """The papers' rivals

    `describe` with each one's defaults, on an 8-bit texture. Those that learn have seen 24 classes."""

    def same_rings(image, descriptor):
        for ring in zip(descriptor.params["n_points"], descriptor.params["radii"], strict=True):
            recipes.lbp(image, *ring, "uniform")

    on_rings = ["ilbp", "mbp", "mdlbp", "rlbp", "ntlbp", "clbc", "ltp", "lbpv", "lbp_var", "dlbp", "dis"]
    peer_of = dict.fromkeys(on_rings, ("scikit-image's LBP on the same rings", same_rings))
    peer_of |= dict.fromkeys(["letrist", "lpq", "lbpd", "ngf"], ("its LBP (8,1)", lambda image, _: recipes.lbp(image)))
    peer_of |= {name: ("NumPy and SciPy", getattr(plain, name)) for name in ("sslbp", "vz_mr8", "vz_patch")}
    rows = []
    for name, (peer_name, peer) in peer_of.items():
        descriptor = as_descriptor(name, **{"radii": range(1, 10)} if name == "mbp" else {})
        descriptor.fit(make_patches(24, 96), range(24))
        ratios = [
            seconds(peer, image, descriptor) / seconds(texdesc.describe, image, descriptor, workers=1)
            for image in (make_image(128), make_image(384))
        ]
        rows.append([name, peer_name, *map(times, ratios)])
    return table(["descriptor", "beside", "128²", "384²"], rows, 2)


def chi2():
    """χ² beside scikit-learn's `additive_chi2_kernel`"""
    rows = []
    for n, m, n_bins in [
        (1, 1, 256),
        (32, 32, 256),
        (1, 100_000, 256),
        (100_000, 1, 256),
        (1, 1_000_000, 10),
        (1000, 1000, 10),
        (1000, 1000, 256),
        (1000, 1000, 1216),
    ]:
        pairs = [(make_histograms(n, n_bins).astype(t), make_histograms(m, n_bins, 1).astype(t)) for t in ("f8", "f4")]
        ratios = [seconds(recipes.chi2, *pair) / seconds(texdesc.chi2_distance, *pair, workers=1) for pair in pairs]
        rows.append([f"{n:,} × {m:,} × {n_bins}", *map(times, ratios)])
    return table(["X × Y × bins", "float64", "float32"], rows)


def noise():
    """Noise beside scikit-image's `random_noise`

    8-bit, 512²."""
    image = make_image(512)
    ratios = {
        name: seconds(peer, image, 0.3) / seconds(getattr(texdesc.noise, name), image, 0.3)
        for name, peer in NOISE.items()
    }
    return table(["function", "ratio"], [[name, times(ratio)] for name, ratio in ratios.items()])


def regions():
    """Masks, regions and cells

    The time as a multiple of plain `describe` on the same 512² image: one disc, 64 discs, 64 cells, 3 channels."""
    uses, rows = images.Regions.params[1], []
    for name in DESCRIPTORS:
        whole = seconds(CALLS[f"describe, {name}"], make_image(512))
        rows.append([name, *(times(seconds(images.Regions().prepare(name, use)) / whole) for use in uses)])
    return table(["descriptor", *uses], rows)


def overheads():
    """Small images, batches and cores

    The fixed cost is the time of `describe` on the smallest image that all descriptors take, 19². Patches are
    32², through `describe_many`, as a multiple of the time a pixel at 2048². The estimator is `TextureFeatures`
    as a multiple of `describe_many`. Two cores are the gain on one 2048² image, and on a batch of 128² images."""
    large, small, medium, rows = make_image(2048), make_patches(512, 32), make_patches(256, 128), []
    for name in DESCRIPTORS:
        call = CALLS[f"describe, {name}"]
        one_core, batch = seconds(call, large), seconds(texdesc.describe_many, medium, name, workers=1)
        ratios = [
            seconds(texdesc.describe_many, small, name, workers=1) / np.size(small) / (one_core / large.size),
            seconds(TextureFeatures(name, workers=1).fit_transform, medium) / batch,
            one_core / seconds(call, large, 2),
            batch / seconds(texdesc.describe_many, medium, name, workers=2),
        ]
        rows.append(
            [name, f"{seconds(call, large[:19, :19].copy()) * 1e6:.0f} µs", *(f"{ratio:.2f}×" for ratio in ratios)]
        )
    return table(["descriptor", "fixed cost", "patches", "estimator", "two cores, image", "two cores, batch"], rows)


def workflows():
    """Workflows"""
    train, queries, labels = make_histograms(2000), make_histograms(1000, seed=1), np.arange(2000) % 24
    estimator = seconds(lambda: Chi2Classifier(workers=1).fit(train, labels).predict(queries))
    rows = [
        [
            "`Chi2Classifier`, as a multiple of `knn_classify`",
            f"{estimator / seconds(texdesc.knn_classify, train, labels, queries, workers=1):.2f}×",
        ]
    ]
    if "TEXDESC_DATA" in os.environ:
        tc10 = texdesc.datasets.load_outex(os.environ["TEXDESC_DATA"] + "/Outex_TC_00010")
        for name, levels in {
            "salt_and_pepper": [0.05, 0.15, 0.3, 0.4, 0.5],
            "gaussian_noise": [2, 5, 10, 15, 20],
        }.items():
            degraded = [
                getattr(texdesc.noise, name)(image, level, rng=0) for level in levels for image in tc10.images[480:]
            ]
            whole = seconds(texdesc.evaluate, tc10, "rambp", {name: levels}, k=range(1, 22), workers=1)
            ratio = whole / seconds(texdesc.describe_many, tc10.images[:480] + degraded, "rambp", workers=1)
            rows.append(
                [
                    f"`evaluate` of RAMBP on TC10, 5 levels of {name} and 21 of k, as a multiple of describing",
                    f"{ratio:.2f}×",
                ]
            )
    suite = collections.Command()
    for command in suite.params[0]:
        files = "" if command in ("--help", "demo") else ", 200 files of 128², all cores"
        rows.append([f"`texdesc {command}`{files}", f"{seconds(suite.prepare(command)):.2f} s"])
    return table(["what", "time"], rows)


def _growth(call, small, large):
    costs = [(seconds(call, *each), footprint.peak_bytes(functools.partial(call, *each))) for each in (small, large)]
    return map(times, np.divide(costs[1], costs[0]))


def scaling():
    """Ten times the work

    Time and peak memory as multiples of those of the smaller job."""
    queries = make_histograms(200)
    cases = {f"{name}, 512² to 1619²": (call, make_image(512), make_image(1619)) for name, call in HEADLINE.items()}
    cases |= {f"{name}, 2048² to 6476²": (call, make_image(2048), make_image(6476)) for name, call in HEADLINE.items()}
    cases["retrieve, 10,000 to 100,000 vectors"] = (
        lambda rows: texdesc.retrieve(rows, queries, 10, workers=1),
        make_histograms(10_000),
        make_histograms(100_000),
    )
    rows = [[name, *_growth(call, [small], [large])] for name, (call, small, large) in cases.items()]
    for job, make, small, large in jobs.TENFOLD:
        inputs = make(small), make(large)
        rows += [
            [f"{job.title}, {name}, {small} to {large}", *_growth(call, *inputs)] for name, call in job.calls.items()
        ]
    return table(["job", "time", "memory"], rows)


def memory():
    """Memory and start-up

    Peak memory of `describe` beyond its input, on an 8192² 8-bit image. Start-up is a new interpreter that
    imports texdesc and describes one image."""
    rows = [
        [
            name,
            f"{footprint.Memory().track_peak(f'describe, {name}'):.1f}",
            *(f"{footprint.StartUp().track_import_and_call(name, cache):.1f} s" for cache in ("first ever", "cached")),
        ]
        for name in DESCRIPTORS
    ]
    extremes = [
        [
            "`retrieve`, 1000 queries in 100,000 vectors of 256 bins, beyond the inputs",
            f"{footprint.track_retrieve_megabytes():.0f} MB",
        ],
        [
            "`rambp` and `histogram` on 46,592², past 2³¹ pixels, all cores",
            f"{footprint.track_seconds_for_more_than_2_to_the_31_pixels():.0f} s",
        ],
    ]
    return (
        table(["descriptor", "bytes a pixel", "first start ever", "later starts"], rows)
        + "\n"
        + table(["extreme", "measured"], extremes)
    )


SECTIONS = [
    headline,
    detours,
    interfaces,
    sizes,
    contents,
    dtypes,
    windows,
    lbp,
    rivals,
    chi2,
    noise,
    regions,
    overheads,
    workflows,
    scaling,
    memory,
]


def describe_machine():
    packages = ["numba", "numpy", "scikit-image", "scikit-learn", "opencv-contrib-python-headless", "mahotas"]
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return f"CPU `{llvmlite.binding.get_host_cpu_name()}`, Python {platform.python_version()}, {versions}.\n"


def main(arguments):
    sections = choose(SECTIONS, [name for name in arguments if name != "--write"])
    print(describe_machine())
    for section in sections:
        title, _, method = section.__doc__.partition("\n\n")
        text = f"{' '.join(method.split())}\n\n{section()}".lstrip()
        print(f"## {title}\n\n{text}", flush=True)
        if "--write" in arguments and section in (headline, detours, memory):
            place(f"speed {section.__name__}", text)


if __name__ == "__main__":
    main(sys.argv[1:])
