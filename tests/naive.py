"""The slow, obvious twin of every kernel."""

import itertools
import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

COMPASS = [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]


def windows(image, side, mode="symmetric"):
    return sliding_window_view(np.pad(image, side // 2, mode=mode), (side, side)).reshape(*image.shape, -1)


def bdnd_bounds(values, matlab=False):
    v = sorted(values)
    m, gap = len(v) // 2, np.diff(v)
    left = int(np.argmax(gap[:m]))
    start = m if matlab or left == m - 1 else m - 1
    return v[left], v[start + int(np.argmax(gap[start:]))]


def bdnd(image, window=21, matlab=False):
    image = image.astype(np.float64)
    clean = np.zeros(image.shape, bool)
    for side in (window, 3):
        around = windows(image, side, "edge" if matlab else "symmetric")
        for at in np.ndindex(image.shape):
            low, high = bdnd_bounds(around[at].tolist(), matlab)
            clean[at] |= low < image[at] <= high or (not matlab and np.ptp(around[at]) == 0)
    return clean


def patch_medians(image, clean, max_window=5, matlab=False):
    medians, sizes = np.empty(image.shape), np.empty(image.shape, int)
    sides = range(3, max_window + 1, 2)
    around = {side: (windows(image.astype(np.float64), side), windows(clean, side)) for side in sides}
    for at in np.ndindex(image.shape):
        for side in sides:
            values, good = around[side][0][at], around[side][1][at]
            if good.sum() >= (side if matlab else side**2) / 2:
                break
        sizes[at] = side
        medians[at] = np.median(values[good]) if good.any() else np.nan if matlab else np.median(values)
    return medians, sizes


def rambp(image, window=21, max_window=5, radius=None):
    clean = bdnd(image, window)
    medians, sizes = patch_medians(image, clean, max_window)
    pad = radius or 2 * max_window
    padded, codes = np.pad(medians, pad, mode="symmetric"), np.zeros(image.shape, np.uint8)
    for y, x in np.ndindex(image.shape):
        threshold, size = (image[y, x], 1) if clean[y, x] else (medians[y, x], sizes[y, x])
        r = radius or max_window + size
        for i in range(8):
            dy, dx = round(-r * math.sin(i * math.pi / 4)), round(r * math.cos(i * math.pi / 4))
            codes[y, x] |= int(threshold >= padded[y + pad + dy, x + pad + dx]) << i
    return codes


def rambp_matlab(image):
    padded = np.pad(image, 15, mode="edge")
    clean = bdnd(padded, matlab=True)
    medians = patch_medians(padded, clean, matlab=True)[0][15:-15, 15:-15]
    threshold = np.where(clean[15:-15, 15:-15] & (image != 0), image, medians)
    order = COMPASS[4:] + COMPASS[:4]
    return pack([shifted(medians, 7 * dy, 7 * dx, "constant") > threshold for dy, dx in order])


def shifted(image, dy, dx, mode="symmetric"):
    pad = max(abs(dy), abs(dx))
    return np.pad(image, pad, mode=mode)[pad + dy :, pad + dx :][: image.shape[0], : image.shape[1]]


def samples(image, n_points, radius, mode="symmetric"):
    image, result = image.astype(np.float64), []
    for i in range(n_points):
        angle = 2 * math.pi * i / n_points
        (y, fy), (x, fx) = (divmod(round(v, 13), 1) for v in (-radius * math.sin(angle), radius * math.cos(angle)))
        rows = [[shifted(image, int(y) + dy, int(x) + dx, mode) for dx in (0, 1)] for dy in (0, 1)]
        top, bottom = (left + fx * (right - left) for left, right in rows)
        result.append(top + fy * (bottom - top))
    return np.array(result)


def at_least(a, b):
    """The bits of a >= b, and the pixels where no comparison is too close to call without being a tie."""
    difference = a - b
    scale = np.abs(difference).max() + 1e-300
    tie = np.abs(difference) < 1e-11 * max(scale, np.abs(a).max())
    return (difference > 0) | tie, (tie | (np.abs(difference) > 2e-5 * scale)).all(axis=0)


def pack(bits):
    return sum(bit.astype(object) << i for i, bit in enumerate(bits))


def ror(bits):
    return np.min([pack(np.roll(bits, turn, axis=0)) for turn in range(len(bits))], axis=0)


def ri(bits):
    n = len(bits)
    classes = np.unique(ror(np.array([np.arange(2**n) >> i & 1 for i in range(n)])))
    return np.searchsorted(classes, ror(bits))


def riu2(bits):
    return np.where((bits != np.roll(bits, 1, axis=0)).sum(axis=0) <= 2, bits.sum(axis=0), len(bits) + 1)


def nri_uniform(bits):
    n = len(bits)
    runs = [(2**ones - 1) << (n - turn) for ones in range(1, n) for turn in range(n)]
    wrapped = [(run | run >> n) % 2**n for run in runs]
    numbers = {0: 0, 2**n - 1: n * (n - 1) + 1} | {run: i + 1 for i, run in enumerate(wrapped)}
    return np.vectorize(lambda code: numbers.get(code, n * (n - 1) + 2))(pack(bits))


def lbp(image, n_points, radius, method, mode="symmetric"):
    bits, sure = at_least(samples(image, n_points, radius, mode), image)
    return {"default": pack, "ror": ror, "uniform": riu2, "nri_uniform": nri_uniform}[method](bits), sure


def median_pattern(image, threshold):
    return pack([shifted(image, dy, dx) >= threshold for dy, dx in [*COMPASS, (0, 0)]])


def median_filter(image, side):
    return np.sort(windows(image, side))[..., side**2 // 2]


def ambp(image, max_window):
    threshold = np.empty_like(image)
    around = [np.sort(windows(image, side)) for side in range(3, max_window + 1, 2)]
    for at in np.ndindex(image.shape):
        for values in around:
            least, median, greatest = values[at][[0, values.shape[-1] // 2, -1]]
            if least < median < greatest:
                break
        threshold[at] = image[at] if least < image[at] < greatest else median
    return median_pattern(image, threshold)


def interior_mean(values, radius):
    b = math.ceil(radius)
    return (values[..., b:-b, b:-b] if min(values.shape[-2:]) > 2 * b else values).mean(dtype=np.float64)


def clbp(image, n_points, radius, mapping):
    ring, encode = samples(image, n_points, radius), {"riu2": riu2, "ri": ri}[mapping]
    sizes = np.abs(ring - image)
    (sign, sure), (magnitude, also_sure) = (at_least(ring, image), at_least(sizes, interior_mean(sizes, radius)))
    center = at_least(image[None].astype(np.float64), image.mean(dtype=np.float64))[0][0]
    return (encode(sign), encode(magnitude), center), sure & also_sure


def brint(image, radius, arc):
    arcs = samples(image, 8 * arc, radius).reshape(8, arc, *image.shape)
    sizes = np.abs(arcs - image).mean(axis=1)
    (sign, sure), (magnitude, also_sure) = (at_least(arcs.mean(axis=1), image), at_least(sizes, sizes.mean(axis=0)))
    center = at_least(image[None].astype(np.float64), interior_mean(image, radius))[0][0]
    return (ri(sign), ri(magnitude), center), sure & also_sure


def extended_lbp(outer, inner, radius, inner_radius):
    ring = samples(outer, 8, radius)
    (ni, sure), (rd, also_sure) = (at_least(ring, ring.mean(axis=0)), at_least(ring, samples(inner, 8, inner_radius)))
    return (riu2(ni), riu2(rd)), sure & also_sure


def mrelbp(image, radius):
    centres = median_filter(image, 3).astype(np.float64)
    codes, sure = extended_lbp(
        median_filter(image, radius + 1), median_filter(image, max(radius - 1, 3)), radius, radius - 2
    )
    return (at_least(centres[None], interior_mean(centres, radius))[0][0], *codes), sure


def chi2(X, Y):
    X, Y = np.asarray(X, np.float64)[:, None], np.asarray(Y, np.float64)[None]
    return 0.5 * ((X - Y) ** 2 / np.where(X + Y > 0, X + Y, 1)).sum(axis=-1)


def knn(train, labels, queries, k):
    predicted = []
    for distances in chi2(queries, train):
        votes = [labels[i] for i in np.argsort(distances.round(12), kind="stable")[:k]]
        predicted.append(max(votes, key=votes.count))
    return predicted


def derivatives(image):
    """The gradient and the Hessian's traceless part, as complex numbers, and the Laplacian."""
    image = image.astype(np.float64)
    slope = np.outer([1, 4, 1], [-1, 0, 1]) / 12
    stencils = [slope, slope.T, [[0, -1, 0], [1, 0, 1], [0, -1, 0]], np.outer([-1, 0, 1], [-1, 0, 1]) / 2]
    dx, dy, plus, cross = (ndimage.correlate(image, stencil) for stencil in stencils)
    return (
        dx + 1j * dy,
        plus + 1j * cross,
        ndimage.correlate(image, np.array([[1, 4, 1], [4, -20, 4], [1, 4, 1]]) / 6),
    )


def shape_level(curvature, laplacian):
    return (5 * (np.arctan2(laplacian, np.abs(curvature)) / np.pi + 0.5)).astype(int)


def strength_codes(image, sigma):
    gradient, curvature, laplacian = derivatives(image)
    bits = [values > values.mean() for values in (image, np.abs(curvature), np.abs(gradient))]
    order = (10 * np.arctan2(sigma * np.abs(curvature), np.abs(gradient)) / np.pi).astype(int)
    return pack(bits) * 25 + shape_level(curvature, laplacian) * 5 + order


def structure_codes(image, sigma):
    gradient, curvature, laplacian = derivatives(image)
    value = np.digitize((image - image.mean()) / image.std(), [-0.6, 0.6])
    alignment = np.digitize(np.cos(2 * np.angle(gradient) - np.angle(curvature)), [-0.6, 0.6])
    order = np.digitize(sigma * np.abs(curvature / gradient), [0.6, 1.2, 2.4])
    return ((value * 3 + alignment) * 5 + shape_level(curvature, laplacian)) * 4 + order


def harmonics(field):
    return np.array(
        [abs((abs(field) * np.exp(1j * k * np.angle(field))).sum()) / abs(field).sum() for k in range(1, 7)]
    )


def wiener(patch, noise_power):
    spectrum = np.fft.fft2(patch.astype(np.float64))
    power = ndimage.gaussian_filter(np.abs(spectrum) ** 2 / patch.size, 1.5, mode="wrap", truncate=3)
    return np.fft.ifft2(spectrum * np.maximum(1 - noise_power / power, 0)).real


def flat_shapes(levels, shapes):
    marks = np.zeros(levels.shape, bool)
    for height, width in shapes:
        for y, x in np.ndindex(levels.shape):
            window = levels[y : y + height, x : x + width]
            if window.shape == (height, width) and np.ptp(window) == 0:
                marks[y : y + height, x : x + width] = True
    return marks


def outlines(levels, marks):
    area, length, steps = np.zeros((3, 256))
    padded = np.pad(levels.astype(float), 2, constant_values=np.nan)
    for y, x in np.argwhere(marks):
        level = levels[y, x]
        area[level] += 1
        for dy, dx in COMPASS[::2]:
            near, far = (abs(padded[y + 2 + k * dy, x + 2 + k * dx] - level) for k in (1, 2))
            if near > 0 and not np.isnan(far):
                length[level] += 1
                steps[level] += (near + far) / 2
    return area, length, steps


def mean_step(levels, first, second):
    steps = [
        abs(int(levels[y, x]) - int(levels[neighbour]))
        for y, x in np.argwhere(first[:-1, :-1])
        for neighbour in ((y, x + 1), (y + 1, x))
        if second[neighbour]
    ]
    return np.mean(steps) if steps else 0


def glcm_features(matrix, n_levels):
    """The 25 features of a symmetric matrix of counts, term by term as the standard writes them."""
    p = matrix / matrix.sum()
    i, j = np.indices(p.shape) + 1
    px, gap, mean = p.sum(axis=1), abs(i - j), (i * p).sum()
    gaps, sums = np.bincount(gap.ravel(), p.ravel()), np.bincount((i + j).ravel(), p.ravel())
    variance, product = ((i - mean) ** 2 * p).sum(), np.outer(px, px)

    def entropy(weights, of=None):
        return -(weights[weights > 0] * np.log2((weights if of is None else of)[weights > 0])).sum()

    cluster = [((i + j - 2 * mean) ** power * p).sum() for power in (2, 3, 4)]
    inverses = [(p / (1 + each)).sum() for each in (gap, gap / n_levels, gap**2, gap**2 / n_levels**2)]
    gap_mean = (gap * p).sum()
    return np.array([
        p.max(), mean, variance, entropy(p), gap_mean, ((gap - gap_mean) ** 2 * p).sum(), entropy(gaps),
        ((i + j) * p).sum(), cluster[0], entropy(sums), (p**2).sum(), (gap**2 * p).sum(), gap_mean, *inverses,
        (p[gap > 0] / gap[gap > 0] ** 2).sum(),
        ((i - mean) * (j - mean) * p).sum() / variance if variance else 1, (i * j * p).sum(), *cluster,
        (entropy(p) - entropy(p, product)) / entropy(px) if variance else 0,
        math.sqrt(max(1 - math.exp(-2 * (entropy(product) - entropy(p))), 0)),
    ])  # fmt: skip


def glcm_levels(image, mask, levels=32, bin_width=None):
    values, low, high = image.astype(np.float64), float(image[mask].min()), float(image[mask].max())
    if bin_width:
        return np.floor((values - low) / bin_width).astype(int), int((high - low) // bin_width) + 1
    return np.minimum(np.floor(levels * (values - low) / (high - low or 1)).astype(int), levels - 1), levels


def glcm(levels, n_levels, mask, distance=1, merge=False):
    """Of an image or a volume of levels from 0."""
    matrices = []
    for direction in itertools.product((-1, 0, 1), repeat=levels.ndim):
        matrix = np.zeros((n_levels, n_levels))
        for first in np.argwhere(mask) if direction > (0,) * levels.ndim else ():
            second = first + distance * np.array(direction)
            if (second >= 0).all() and (second < levels.shape).all() and mask[*second]:
                matrix[levels[*first], levels[*second]] += 1
        matrices += [matrix + matrix.T] if matrix.any() else []
    if not matrices:
        return np.zeros(25)
    return np.mean([glcm_features(each, n_levels) for each in ([sum(matrices)] if merge else matrices)], axis=0)


def textons(vectors, centers):
    """The histogram of the nearest centre to each row."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    scaled = vectors * np.log1p(lengths / 0.03) / np.maximum(lengths, 1e-30)
    nearest = np.square(scaled[:, None] - centers).sum(axis=-1).argmin(axis=1)
    return np.bincount(nearest, minlength=len(centers)) / len(nearest)


def size_features(entries, n_voxels):
    """The IBSI's 16 shared features and the energy, from a (level, j) for each run, zone or voxel."""
    i, j = np.array(entries, float).T
    counts = [np.unique(each, axis=0, return_counts=True)[1] for each in (i, j, entries)]
    by_level, by_size, shares = np.sum(counts[0] ** 2), np.sum(counts[1] ** 2), counts[2] / len(i)
    emphases = [j**-2, j**2, i**-2, i**2, (i * j) ** -2, (i / j) ** 2, (j / i) ** 2, (i * j) ** 2]
    uniformities = [by_level / len(i), by_level / len(i) ** 2, by_size / len(i), by_size / len(i) ** 2]
    entropy = -np.sum(shares * np.log2(shares))
    return np.array(
        [*map(np.mean, emphases), *uniformities, len(i) / n_voxels, i.var(), j.var(), entropy, np.sum(shares**2)]
    )


def ibsi_families(levels, outline, merge):
    """All but GLCM, for levels from 1 with 0 where a voxel does not count."""
    level_at = {tuple(place): levels[*place] for place in np.argwhere(levels)}
    steps = [step for step in itertools.product((-1, 0, 1), repeat=levels.ndim) if any(step)]

    def beside(place, step, times=1):
        return level_at.get(tuple(at + times * by for at, by in zip(place, step, strict=True)))

    runs = [
        [
            (level, next(n for n in itertools.count(1) if beside(place, step, n) != level))
            for place, level in level_at.items()
            if beside(place, step, -1) != level
        ]
        for step in steps[len(steps) // 2 :]
    ]
    glrlm = np.mean([size_features(each, len(level_at)) for each in runs], axis=0)
    glrlm = size_features(list(itertools.chain(*runs)), len(level_at) * len(runs)) if merge else glrlm

    depths = ndimage.distance_transform_cdt(np.pad(outline, 1), "taxicab")[(slice(1, -1),) * levels.ndim]
    zones = []
    for level in set(level_at.values()):
        numbers, count = ndimage.label(levels == level, np.ones((3,) * levels.ndim))
        zones += [(level, np.sum(numbers == n), depths[numbers == n].min()) for n in range(1, count + 1)]
    glszm, gldzm = (size_features(np.array(zones)[:, [0, k]], len(level_at)) for k in (1, 2))

    around = [(level, [each for step in steps if (each := beside(place, step))]) for place, level in level_at.items()]
    ngldm = size_features([(level, 1 + others.count(level)) for level, others in around], len(level_at))
    return np.concatenate([glrlm[:16], glszm[:16], gldzm[:16], ngtdm([each for each in around if each[1]]), ngldm])


def ngtdm(voxels):
    """From each voxel's level and those of its neighbours."""
    if not voxels:
        return np.zeros(5)
    i, counts = np.unique([level for level, _ in voxels], return_counts=True)
    p, s = (
        counts / len(voxels),
        np.array([sum(abs(k - np.mean(near)) for k, near in voxels if k == each) for each in i]),
    )
    gaps, both = np.subtract.outer(i, i), np.add.outer(p, p)
    imbalance = np.abs(np.subtract.outer(i * counts, i * counts)).sum() / len(voxels)
    return [
        1 / (p @ s) if s.any() else 1e6,
        p @ gaps**2 @ p / max(len(i) * (len(i) - 1), 1) * s.sum() / len(voxels),
        p @ s / imbalance if imbalance else 0,
        np.sum(np.abs(gaps) * np.add.outer(p * s, p * s) / both) / len(voxels),
        np.sum(both * gaps**2) / s.sum() if s.any() else 0,
    ]
