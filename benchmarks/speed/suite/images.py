"""Functions of one image."""

import numpy as np

import texdesc

from .inputs import CALLS, CONTENTS, DESCRIPTORS, DTYPES, SIZES, make_image


class _Warmed:
    """Times `self.call`, which `prepare` makes and which has run once, so that compiling is not counted."""

    def setup(self, *params):
        self.call = self.prepare(*params)
        self.call()

    def time_call(self, *_params):
        self.call()


class Sizes(_Warmed):
    params, param_names = [list(CALLS), SIZES], ["call", "side"]

    def prepare(self, call, side):
        return lambda: CALLS[call](make_image(side))


class Inputs(_Warmed):
    params, param_names = ([["rambp", "lbp", "describe, robust"], CONTENTS, DTYPES], ["call", "content", "dtype"])

    def prepare(self, call, content, dtype):
        return lambda: CALLS[call](make_image(512, content, dtype))


class Cores(_Warmed):
    params, param_names = [["rambp", "lbp", "describe, robust"], [1, 2]], ["call", "workers"]

    def prepare(self, call, workers):
        return lambda: CALLS[call](make_image(2048), workers)


class MaxWindow(_Warmed):
    params, param_names = [["rambp", "ambp"], [3, 5, 7, 9, 11]], ["function", "max_window"]

    def prepare(self, function, max_window):
        return lambda: getattr(texdesc, function)(make_image(512, "50% noise"), max_window=max_window, workers=1)


class LbpRings(_Warmed):
    params = [[(8, 1), (24, 3), (24, 40)], ["default", "ror", "uniform", "nri_uniform", "var"]]
    param_names = ["ring", "method"]

    def prepare(self, ring, method):
        return lambda: texdesc.lbp(make_image(512), *ring, method, workers=1)


class Regions(_Warmed):
    params, param_names = [DESCRIPTORS, ["mask", "regions", "cells", "channels"]], ["descriptor", "use"]

    def prepare(self, name, use):
        image, (y, x) = make_image(512), np.ogrid[:512, :512]
        if use == "regions":
            discs = (np.hypot(y % 64 - 31.5, x % 64 - 31.5) < 32) * (y // 64 * 8 + x // 64 + 1)
            return lambda: texdesc.describe_regions(image, discs, name, workers=1)
        if use == "channels":
            color = np.dstack([image] * 3)
            return lambda: texdesc.describe(color, name, channel_axis=-1, workers=1)
        options = {"cell_size": 64} if use == "cells" else {"mask": np.hypot(y - 256, x - 256) < 256}
        return lambda: texdesc.describe(image, name, workers=1, **options)


class Stages(_Warmed):
    params, param_names = [["binary_pattern", "histogram"]], ["function"]

    def prepare(self, function):
        image = make_image(512)
        clean = texdesc.bdnd(image)
        arguments = (256,) if function == "histogram" else (clean, *texdesc.adaptive_threshold(image, clean))
        return lambda: getattr(texdesc, function)(image, *arguments)


class Noise(_Warmed):
    params, param_names = ([["salt_and_pepper", "random_impulse", "gaussian_noise", "gaussian_blur"]], ["function"])

    def prepare(self, function):
        return lambda: getattr(texdesc.noise, function)(make_image(512), 0.9)
