"""The changed copies that the classifier makes of its training images, by the expert that learns from them."""

from typing import Any, NamedTuple

import numpy as np

from ..._shared.validation import check_choice, check_flag
from ...evaluation.degradations import DEGRADATIONS, Setting
from ...io.picture import Picture
from . import camera
from .views import IsUsable, View, cropped, shrinking, tilted, turned, usable, whole

Levels = tuple[float, float]

#: A query is judged at this share of its size too. With the shrunk copies, that covers an octave either way.
FARTHEST = 0.5

_NOISES = {"salt_and_pepper", "random_impulse", "gaussian_noise"}
_ONLY_IN_COLOR = {"exposure", "white_balance"}  # The descriptors of texture do not see these.
_MILD_EXPOSURES = (0.8, 1.1)  # Our guess at how far an automatic exposure wanders.
_CHANGES = {name: each.apply for name, each in DEGRADATIONS.items()} | {
    "jpeg": lambda pixels, quality, setting: DEGRADATIONS["jpeg"].apply(pixels, round(quality), setting),
    "exposure": camera.expose,
    "white_balance": camera.white_balance,
    "lamp": camera.lamp,
    "shadow": camera.shadow,
    "sharpening": camera.sharpen,
}


class Augmentation(NamedTuple):
    """How to make one copy: which view of the image, then which changes, each at a random level between two."""

    kind: str  # As `augment` names it.
    view: View
    changes: dict[str, Levels]

    @property
    def is_noisy(self) -> bool:
        return not _NOISES.isdisjoint(self.changes)


def _degraded(kind: str, *copies: tuple[View, Levels]) -> list[Augmentation]:
    return [Augmentation(kind, view, {kind: levels}) for view, levels in copies]


#: For each expert. The first learns from the images themselves too. Turned views teach each to ignore rotation.
AUGMENTATIONS = [
    [
        Augmentation("crop", cropped, {}),
        Augmentation("rotation", turned, {}),
        Augmentation("scale", shrinking(FARTHEST**0.5), {}),
        Augmentation("scale", shrinking(FARTHEST), {}),
        Augmentation("scale", tilted, {}),
        Augmentation("light", cropped, {"lamp": (1, 1.7)}),
        Augmentation("light", whole, {"shadow": (0.3, 0.7)}),
        Augmentation("light", cropped, {"exposure": (0.55, 0.9)}),
        Augmentation("light", cropped, {"exposure": (1.1, 1.4)}),
        Augmentation("sharpening", cropped, {"sharpening": (0.5, 1.5)}),
        *_degraded("white_balance", (cropped, (-0.16, -0.03)), (cropped, (0.03, 0.16))),
    ],
    _degraded("salt_and_pepper", (whole, (0.3, 0.7)), (turned, (0.6, 0.8))),
    _degraded("salt_and_pepper", (whole, (0.78, 0.9)), (turned, (0.85, 0.92)), (whole, (0.86, 0.93))),
    _degraded("gaussian_noise", (turned, (3, 15)), (whole, (12, 26)), (turned, (26, 45)), (whole, (26, 45))),
    _degraded("gaussian_blur", (whole, (0.5, 1.3)), (turned, (1.3, 2.4)), (whole, (1.3, 2.4))),
    _degraded("random_impulse", (turned, (0.15, 0.55)), (whole, (0.35, 0.58))),
    [
        Augmentation(
            "mixture", view, {"gaussian_blur": (0.5, 1.5), "gaussian_noise": (3, 15), "salt_and_pepper": (0.1, 0.5)}
        )
        for view in (turned, whole)
    ],
    _degraded("motion_blur", (cropped, (2, 6)), (turned, (5, 9))),
    _degraded("jpeg", (cropped, (18, 45)), (turned, (7, 20))),
]
KINDS = tuple(dict.fromkeys(augmentation.kind for augmentations in AUGMENTATIONS for augmentation in augmentations))


def check_augment(augment: Any) -> tuple[str, ...]:
    """The kinds of copy that a user has asked for."""
    if not np.iterable(augment):
        return KINDS if check_flag(augment, "augment") else ()
    names = [augment] if isinstance(augment, str) else list(augment)
    return tuple(check_choice(name, "augment", KINDS) for name in names)


def choose_augmentations(kinds: tuple[str, ...], sees_color: bool) -> list[list[Augmentation]]:
    """For each expert that has any, and always for the first."""

    def adapted(augmentation: Augmentation) -> Augmentation:
        if augmentation.view is not turned:
            return augmentation
        if augmentation.changes and sees_color and "light" in kinds:  # A degraded query may be a little darker too.
            augmentation = augmentation._replace(changes={"exposure": _MILD_EXPOSURES} | augmentation.changes)
        return augmentation if "rotation" in kinds else augmentation._replace(view=cropped)

    def is_wanted(augmentation: Augmentation) -> bool:
        return augmentation.kind in kinds and (sees_color or _ONLY_IN_COLOR.isdisjoint(augmentation.changes))

    first, *others = ([adapted(each) for each in augmentations if is_wanted(each)] for augmentations in AUGMENTATIONS)
    return [first, *filter(None, others)]


def make_copy(sample: Picture, augmentation: Augmentation, is_usable: IsUsable, rng: np.random.Generator) -> Picture:
    """A copy of a sample that is mirrored outside its mask."""
    setting = Setting(rng, sample.depth.value_range, -1 if sample.pixels.ndim == 3 else None)
    view = usable(augmentation.view(sample, rng), sample, is_usable)
    pixels = view.pixels
    for name, levels in augmentation.changes.items():
        pixels = _CHANGES[name](pixels, rng.uniform(*levels), setting)
    return view._replace(pixels=pixels)
