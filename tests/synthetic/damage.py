"""The damage that real images have. Each function takes an 8-bit image and a random generator."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from texdesc.noise import jpeg, salt_and_pepper


def with_value(image, where, value):
    changed = image.copy()
    changed[where] = value
    return changed


def as_12bit(image):
    return image.astype(np.uint16) * 16


def as_8bit(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def distance_from(image, center=(0.5, 0.5)):
    """Each pixel's distance from a point. Both are in units of the image's sides."""
    rows, columns = (np.linspace(0, 1, side) - at for side, at in zip(image.shape, center, strict=True))
    return np.hypot(rows[:, None], columns)


def square(image, side, rng):
    top, left = (rng.integers(length - side) for length in image.shape)
    return np.s_[top : top + side, left : left + side]


def lines(image, count, rng):
    return rng.choice(min(image.shape), count, replace=False)


def with_read_noise(image, sigma, rng):
    return image + rng.normal(0, sigma, image.shape)


def with_strokes(image, rng, count, width, value):
    """Straight, smooth-edged strokes between random points."""
    cover = Image.new("L", (4 * image.shape[1], 4 * image.shape[0]))
    for ends in rng.integers(0, 4 * min(image.shape), (count, 4)).tolist():
        ImageDraw.Draw(cover).line(ends, fill=255, width=4 * width)
    return as_8bit(image + np.array(cover.reduce(4)) / 255 * (value - image.astype(float)))


def with_clumps(image, rng, shape, density):
    """Salt and pepper in blocks of this shape."""
    draws = rng.random(image.shape).repeat(shape[0], axis=0).repeat(shape[1], axis=1)[: len(image), : image.shape[1]]
    return with_value(with_value(image, draws < density / 2, 0), draws > 1 - density / 2, 255)


def with_uneven_clusters(image, rng):
    image = image.astype(np.uint16)
    for _ in range(5):
        image[square(image, 3, rng)] = rng.integers(8000, 65535)
    return image


def with_dust(image, rng):
    specks = ndimage.gaussian_filter(with_value(np.zeros(image.shape), rng.random(image.shape) < 0.001, 25), 1.8)
    return as_8bit(image * (1 - specks.clip(0, 0.9)))


def with_caption(image, _rng):
    picture = Image.fromarray(with_value(image, np.s_[-14:], 255))
    ImageDraw.Draw(picture).text((4, len(image) - 13), "15 kV  x500  sample 12", fill=0)
    return np.array(picture)


def with_scale_bar(image, _rng):
    picture = Image.fromarray(with_value(image, np.s_[-10:-6, -50:-10], 255))
    ImageDraw.Draw(picture).text((image.shape[1] - 46, len(image) - 24), "50 um", fill=255)
    return np.array(picture)


def with_glare(image, rng):
    distance = distance_from(image, rng.uniform(0.2, 0.8, 2))
    return as_8bit(image + 400 * np.exp(-0.5 * (distance / 0.07) ** 2))


def in_round_field(image, _rng):
    return image * (distance_from(image) < 0.5)


#: A part of the image is not texture.
FOREIGN_PARTS = {
    "hot cluster": lambda x, rng: with_value(as_12bit(x), square(x, 3, rng), 65535),
    "no-data patch": lambda x, rng: with_value(x.astype(np.float32), square(x, 3, rng), -9999),
    "no data in a third": lambda x, rng: with_value(x.astype(np.int16), distance_from(x, (0, 0)) < 0.65, -32768),
    "hot column": lambda x, rng: with_value(as_12bit(x), np.s_[:, lines(x, 1, rng)], 65535),
    "3 dead columns": lambda x, rng: with_value(x, np.s_[:, lines(x, 3, rng)], 0),
    "10 dead rows": lambda x, rng: with_value(x, lines(x, 10, rng), 0),
    "5 rows stuck anywhere": lambda x, rng: with_value(x, lines(x, 5, rng), rng.integers(0, 256, (5, 1))),
    "black frame": lambda x, rng: np.pad(x, 4),
    "black frame, as JPEG": lambda x, rng: jpeg(np.pad(x, 12), 90),
    "black frame, then 30% s&p": lambda x, rng: salt_and_pepper(np.pad(x, 8), 0.3, rng=rng),
    "30% s&p, then black frame": lambda x, rng: np.pad(salt_and_pepper(x, 0.3, rng=rng), 8),
    "grey letterbox": lambda x, rng: np.pad(x, ((40, 40), (0, 0)), constant_values=114),
    "caption bar with text": with_caption,
    "scale bar with text": with_scale_bar,
    "round field": in_round_field,
    "round field, read noise": lambda x, rng: with_read_noise(in_round_field(x, rng), 1.5, rng),
    "turned, black corners": lambda x, rng: ndimage.rotate(x, 10, reshape=False),
    "saturated spot": lambda x, rng: with_value(x, distance_from(x, rng.uniform(0.2, 0.8, 2)) < 0.1, 255),
    "glare with a halo": with_glare,
}

#: The impulses are not exactly the least and the greatest value.
INEXACT_IMPULSES = {
    "50% s&p, one pixel above the salt": lambda x, rng: with_value(
        as_12bit(salt_and_pepper(x, 0.5, rng=rng)), square(x, 1, rng), 4081
    ),
    "30% s&p, one hot pixel": lambda x, rng: with_value(
        as_12bit(salt_and_pepper(x, 0.3, rng=rng)), square(x, 1, rng), 65535
    ),
    "50% s&p, 2% flat field": lambda x, rng: salt_and_pepper(x, 0.5, rng=rng) * np.linspace(0.98, 1, x.shape[1]),
    "50% s&p, 20% vignetting": lambda x, rng: salt_and_pepper(x, 0.5, rng=rng) * (1 - 0.4 * distance_from(x) ** 2),
    "50% s&p, read noise 1": lambda x, rng: with_read_noise(salt_and_pepper(x, 0.5, rng=rng), 1, rng),
    "30% s&p, read noise 3, clipped": lambda x, rng: as_8bit(with_read_noise(salt_and_pepper(x, 0.3, rng=rng), 3, rng)),
}

THIN_PARTS = {
    "hairs": lambda x, rng: with_strokes(x, rng, 5, 1, 0),
    "2×2 impulses": lambda x, rng: with_clumps(x, rng, (2, 2), 0.05),
    "uneven hot clusters": with_uneven_clusters,
    "no data in every 16th row": lambda x, rng: with_value(x.astype(np.int16), np.s_[7::16], -32768),
    "10 repeated last rows": lambda x, rng: with_value(x, np.s_[-10:], x[-11]),
}

#: These were tried during the design, and are not mended.
UNMENDED = {
    "darkest tenth clipped": lambda x, rng: np.maximum(x, as_8bit(np.quantile(x, 0.1))),
    "5% s&p, resampled": lambda x, rng: ndimage.shift(
        salt_and_pepper(x, 0.05, rng=rng), (0.4, 0.3), order=1, mode="mirror"
    ),
}

#: These were made up once the rules were in place, and no threshold was chosen by them.
UNSEEN = {
    "bright scratches": lambda x, rng: with_strokes(x, rng, 8, 1, 255),
    "2 thick fibres": lambda x, rng: with_strokes(x, rng, 2, 3, 20),
    "3×3 impulses": lambda x, rng: with_clumps(x, rng, (3, 3), 0.04),
    "dropouts of 8 pixels": lambda x, rng: with_clumps(x, rng, (1, 8), 0.03),
    "dust": with_dust,
    "cosmic rays": lambda x, rng: x + 8.0 * with_strokes(np.zeros_like(x), rng, 3, 1, 255) * rng.random(x.shape),
    "lattice of dead pixels": lambda x, rng: with_value(x, np.s_[2::6, 2::6], 0),
    "every 10th column white": lambda x, rng: with_value(x, np.s_[:, 4::10], 255),
    "every 8th row brighter": lambda x, rng: as_8bit(x + 25.0 * (np.arange(len(x)) % 8 == 0)[:, None]),
    "lost 8×8 blocks": lambda x, rng: with_clumps(x, rng, (8, 8), 0.04),
}


def gamma(image, power, _rng):
    return np.rint(255 * (image / 255) ** power).astype(np.uint8)
