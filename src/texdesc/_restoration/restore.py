"""The repair stages, as a function for users."""

import numpy as np
from numpy.typing import ArrayLike

from .._engine import threads
from .._engine.blocks import Block, Source
from .._engine.pixels import as_pixels, round_to
from .._shared.types import Array
from .._shared.validation import check_channels
from .levels import Standardiser
from .overview import BLOCK_SHAPE, Overview, Thumbnail, repair_beside
from .repair import Keep, counted_pixels, remove_salt_and_pepper


def restore(image: ArrayLike, *, channel_axis: int | None = None, workers: int | None = None) -> Array:
    """Repair an image, as the ``"robust"`` descriptor does before it measures anything.

    Salt and pepper, dead lines and small hot or no-data patches are interpolated from the pixels around them.
    If other spikes remain, each pixel moves towards what its neighbours predict, as far as it is likely to be one.
    Hairs, scratches and clumps that stand far out of a texture are interpolated too, where they are plainly
    foreign to it. The descriptor also fills the doubtful ones.

    Saturation, drawings, hatching and halftones stay. So do uneven light,
    photon counts, Gaussian noise and blur. Frames and other parts that are too thick to interpolate stay as well,
    although `describe` leaves them out.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype, or a 3-D one with `channel_axis`.
    channel_axis : int, optional
        The axis of the channels, which are repaired apart.
    workers : int, optional
        The most threads to use. By default, one for each core if the image is large enough to gain.

    Returns
    -------
    restored : ndarray
        In the image's shape, dtype and units.

    Examples
    --------
    >>> from skimage.data import brick
    >>> from texdesc.noise import salt_and_pepper
    >>> restored = restore(salt_and_pepper(brick(), 0.5, rng=0))
    >>> bool(np.abs(restored.astype(int) - brick()).mean() < 2)
    True
    """
    with threads.limit(workers):
        channels = [
            restore_region(channel, None, Keep.DOUBTFUL_OUTLIERS)[0] for channel in check_channels(image, channel_axis)
        ]
    return channels[0] if channel_axis is None else np.stack(channels, axis=channel_axis)


def restore_region(image: Array, mask: Array | None, keep: Keep = Keep.NOTHING) -> tuple[Array, Array | None]:
    """Repair a grey image that is mirrored outside its mask. Also gives the mask less any thick foreign parts."""
    pixels, tie = as_pixels(image, rescale=False, shift=False)
    blocks = Source.whole(pixels[None], tie, None if mask is None else mask[None].view(np.uint8)).split(BLOCK_SHAPE)
    overview = (
        Overview(Standardiser.of(pixels)) if len(blocks) == 1 else Thumbnail.merge(list(map(Thumbnail.of, blocks)))
    )
    restored, counted = image.copy(), np.ones(image.shape, bool) if mask is None else mask.copy()

    def restore_block(block: Block) -> None:
        values, inside = overview.scale.standardise(block.pixels[0]), counted[block.box.slices]
        repaired, left_out = repair_beside(overview.blank_in(block.box), values, inside.copy(), keep)
        if repaired is values:
            return
        if left_out is not None:
            repaired = np.where(left_out > 0, remove_salt_and_pepper(values), repaired)
            inside[:] = counted_pixels(inside, left_out)
        own = restored[block.box.slices]
        in_units = overview.scale.offset + overview.scale.gain * repaired.astype(np.float64)
        rounded = round_to(in_units, image.dtype, own.min().item(), own.max().item())
        np.copyto(own, rounded, where=repaired != values)  # Single precision must not touch the other pixels.

    threads.run_all(restore_block, blocks)
    return restored, mask if counted.all() or not counted.any() else counted
