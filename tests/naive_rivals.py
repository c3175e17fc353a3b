"""The slow, obvious twins of the descriptors that the papers compare with. Each gives a whole image's vector."""

import itertools
import math
from collections import Counter

import naive
import numpy as np
from scipy import linalg, ndimage, signal, stats


def interior(values, border):
    border = math.ceil(border)
    return values[..., border : values.shape[-2] - border, border : values.shape[-1] - border]


def shares(border, sizes, *codes):
    joint = np.ravel_multi_index([interior(each, border).astype(int).ravel() for each in codes], sizes)
    return np.bincount(joint, minlength=math.prod(sizes)) / len(joint)


def standardised(image):
    return (image - image.mean(dtype=np.float64)) / image.std(dtype=np.float64)


def at_least(a, b):
    return naive.at_least(a, b)[0]


def signs(image, n_points, radius):
    return at_least(naive.samples(image, n_points, radius), image)


def completed_bits(image, n_points, radius):
    sizes = np.abs(naive.samples(image, n_points, radius) - image)
    magnitudes = at_least(sizes, naive.interior_mean(sizes, radius))
    return signs(image, n_points, radius), magnitudes, image >= image.mean(dtype=np.float64)


def smoothed(bits):
    return bits.astype(int) + np.roll(bits, 1, axis=0) + np.roll(bits, -1, axis=0) >= 2


def ilbp(image, n_points, radius, average=np.mean):
    values = np.array([image, *naive.samples(image, n_points, radius)])
    bits = at_least(values, average(values, axis=0))
    return shares(radius, (2, n_points + 2), bits[0], naive.riu2(bits[1:]))


def mbp(image, n_points, radius):
    return ilbp(image, n_points, radius, np.median)


def rlbp(image, n_points, radius):
    return shares(radius, (n_points + 2,), naive.riu2(smoothed(signs(image, n_points, radius))))


def ntlbp(image, n_points, radius):
    bits = smoothed(signs(image, n_points, radius))
    ones, changes = bits.sum(axis=0), (bits != np.roll(bits, 1, axis=0)).sum(axis=0)
    codes = np.select([changes <= 2, changes == 4], [ones, n_points - 1 + ones], 2 * n_points - 5 + changes // 2)
    return shares(radius, (5 * n_points // 2 - 4,), codes)


def clbc(image, n_points, radius):
    sign, magnitude, center = completed_bits(image, n_points, radius)
    return shares(radius, (n_points + 1, n_points + 1, 2), sign.sum(axis=0), magnitude.sum(axis=0), center)


def ltp(image, n_points, radius, margin=5):
    rises = naive.samples(image, n_points, radius) - image
    sides = (naive.riu2(at_least(side * rises, margin)) for side in (1, -1))
    return np.concatenate([shares(radius, (n_points + 2,), codes) for codes in sides]) / 2


def mdlbp(image):
    return shares(5, (10, 10, 10), *(naive.riu2(signs(image, 8, radius)) for radius in (1, 3, 5)))


def letrist(image):
    g, d, s, r = {}, {}, {}, {}
    for sigma in (1, 2, 4):
        t = np.arange(-3 * sigma, 3 * sigma + 1) / sigma
        taps = np.array([np.ones_like(t), -t, t**2 - 1]) * stats.norm.pdf(t) / sigma
        x, y, xx, yy, xy = (
            ndimage.correlate(standardised(image), np.outer(taps[down], taps[across]), mode="nearest")
            for across, down in ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
        )
        gradient, anisotropy = np.hypot(x, y), np.hypot(xx - yy, 2 * xy)
        g[sigma], d[sigma] = gradient > 2 * gradient.mean(), anisotropy > 2 * anisotropy.mean()
        s[sigma] = np.minimum(3 * (0.5 + np.arctan2(xx + yy, anisotropy) / np.pi), 2)
        r[sigma] = np.minimum(10 * np.arctan2(anisotropy, gradient) / np.pi, 4)
    pairs = [shares(0, (2, 2, 2, 2, 3, 3), g[a], g[b], d[a], d[b], s[a], s[b]) for a, b in ((1, 2), (2, 4))]
    return np.concatenate([*pairs, shares(0, (5, 5, 5), *r.values())]) / 3


def lpq(image, side):
    points = list(itertools.product(range(-(side // 2), side // 2 + 1), repeat=2))
    waves = np.exp(2j * np.pi / side * np.array([(x, y, x + y, y - x) for y, x in points]).T)
    m = np.array([part for wave in waves for part in (wave.real, wave.imag)])
    c, a = [[0.9 ** math.dist(p, q) for p in points] for q in points], np.diag(np.linspace(1.000007, 1, 8))
    axes = [v * np.sign(max(v, key=abs)) for v in np.linalg.eigh(a @ m @ c @ m.T @ a)[1].T[::-1]]
    responses = np.moveaxis(naive.windows(image.astype(np.float64), side) @ (axes @ m).T, -1, 0)
    return shares(side // 2, (256,), naive.pack(responses > 1e-10 * np.abs(responses).max()))


def variances(image, n_points, radius):
    return naive.samples(20 * standardised(image), n_points, radius).var(axis=0)


def lbpv_table(image, n_points, radius):
    """The table by the length and the start of a run of ones, and the bins of all zeros, all ones and the rest."""
    table, rest = np.zeros((n_points - 1, n_points)), np.zeros(3)
    weights = interior(variances(image, n_points, radius), radius).ravel()
    for bits, weight in zip(
        interior(signs(image, n_points, radius), radius).reshape(n_points, -1).T, weights, strict=True
    ):
        starts = np.flatnonzero(bits & ~np.roll(bits, 1))
        if len(starts) == 1:
            table[bits.sum() - 1, starts[0]] += weight
        else:
            rest[2 if len(starts) else int(bits[0])] += weight
    return table / len(weights), rest / len(weights)


def frequencies(bits, radius, center=0):
    """Each least rotation's share of the pixels. The centre's bit is the highest."""
    patterns = interior(naive.ror(bits) + center * 2 ** len(bits), radius).ravel()
    return Counter({pattern: count / len(patterns) for pattern, count in Counter(patterns).items()})


def ranked(amounts):
    return sorted(amounts, key=lambda pattern: (-round(amounts[pattern], 12), pattern))


def dominant(amounts, share):
    patterns, needed = ranked(amounts), share * amounts.total() - 1e-9
    return patterns[: 1 + sum(total < needed for total in itertools.accumulate(map(amounts.get, patterns)))]


def sslbp_scores(image, n_points, radius):
    """For the signs and for the magnitudes."""
    level, scores = image.astype(np.float64), [Counter(), Counter()]
    for _ in range(4):
        *both, center = completed_bits(level, n_points, radius)
        scores = [best | frequencies(bits, radius, center) for best, bits in zip(scores, both, strict=True)]
        level = ndimage.gaussian_filter(level, 2**0.25, mode="nearest", radius=4)
    return scores


def mr8_vectors(image):
    def respond(kernel):
        kernel = kernel - kernel.mean()
        return signal.correlate(standardised(image), kernel / np.abs(kernel).sum(), "valid").ravel()

    y, x = np.mgrid[-24:25, -24:25]
    responses = []
    for order, sigma in itertools.product((1, 2), (1, 2, 4)):
        points = [(x + 1j * y) * np.exp(1j * np.radians(angle)) for angle in range(0, 180, 30)]
        factors = [p.imag if order == 1 else p.imag**2 - sigma**2 for p in points]
        bells = [stats.norm.pdf(p.real, scale=3 * sigma) * stats.norm.pdf(p.imag, scale=sigma) for p in points]
        responses.append(
            np.max([abs(respond(bell * factor)) for bell, factor in zip(bells, factors, strict=True)], axis=0)
        )
    bell = np.exp(-(x**2 + y**2) / 200)
    return np.transpose([*responses, respond(bell), respond(bell * (x**2 + y**2 - 200))])


def turned_vectors(image):
    image, vectors = standardised(image), []
    disc = np.array([x + 1j * y for y in range(-3, 4) for x in range(-3, 4) if math.hypot(x, y) <= 3.5])
    for y, x in itertools.product(*(range(4, side - 4) for side in image.shape)):
        pull = (disc * image[y + disc.imag.astype(int), x + disc.real.astype(int)]).sum()
        turned = disc * np.exp(1j * np.angle(pull))
        vectors.append(ndimage.map_coordinates(image, [y + turned.imag, x + turned.real], order=1))
    return np.array(vectors)


def fisher(vectors, weights, means, variances):
    z = (vectors[:, None] - means) / np.sqrt(variances)
    posteriors = weights * (stats.norm.pdf(z) / np.sqrt(variances)).prod(axis=-1)
    posteriors = (posteriors / posteriors.sum(axis=1, keepdims=True))[..., None]
    gradients = np.ravel(
        [(posteriors * each).mean(axis=0) / np.sqrt(weights)[:, None] for each in (z, (z**2 - 1) / 2**0.5)]
    )
    return np.sign(gradients) * np.sqrt(np.abs(gradients) / np.abs(gradients).sum())


def lbpd(image):
    maps = []
    for radius in range(1, 10):
        bits = signs(image, min(8 * radius, 24), radius).reshape(-1, image.size).T
        mean = bits.mean(axis=0)
        maps.append(np.linalg.norm(bits - mean, axis=1) * np.sign(np.linalg.norm(bits, axis=1) - np.linalg.norm(mean)))
    responses = mr8_vectors(np.pad(image, 24, "symmetric"))
    return linalg.logm(np.corrcoef([*maps, *responses.T])).ravel()


def ngf(image):
    height, width = image.shape
    mirrored = np.pad(standardised(image), ((0, height), (0, width)), "symmetric")
    frequencies = np.hypot(np.fft.fftfreq(2 * height)[:, None], np.fft.fftfreq(2 * width))
    centers = np.geomspace(2, 8, 4) / 16
    sigmas = centers * (centers[1] - centers[0]) / (centers[1] + centers[0]) / math.sqrt(2 * math.log(2))
    gains = np.exp(-0.5 * ((frequencies[..., None] - centers) / sigmas) ** 2).transpose(2, 0, 1)
    magnitudes = np.abs(np.fft.ifft2(np.fft.fft2(mirrored) * gains)).mean(axis=(1, 2))
    return magnitudes / magnitudes.sum()
