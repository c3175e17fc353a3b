"""Images too large for memory, as lazy Dask arrays. This needs the ``dask`` extra."""

from .._shared.extras import needs_extra

with needs_extra("dask", "dask[array]"):
    from .dense import dense_features
    from .files import from_file
    from .functions import describe, map_codes
    from .volumes import describe_volume

__all__ = ["dense_features", "describe", "describe_volume", "from_file", "map_codes"]
