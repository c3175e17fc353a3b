"""The descriptors that an experiment compares, each under its label."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._features.extractor import Extractor
from .._shared.validation import one_or_more
from ..descriptors import as_descriptor
from ..descriptors.composite import is_pair


class Method(NamedTuple):
    params: dict[str, Any]  # Those that the user gave.
    extractor: Extractor
    model: Any = None  # A classifier that takes images, and describes them itself.


def make_methods(descriptors: Any, color: bool) -> dict[str, Method]:
    labels: list[str | None]
    if isinstance(descriptors, Mapping):
        labels, specs = list(map(str, descriptors)), tuple(descriptors.values())
    else:
        specs = (descriptors,) if is_pair(descriptors) else one_or_more(descriptors, "descriptors")
        labels = [None] * len(specs)
    methods = {}
    for label, spec in zip(labels, specs, strict=True):
        descriptor = as_descriptor(spec)
        params = dict(spec[1]) if is_pair(spec) else descriptor.changed_params
        spelt_out = f"({', '.join(f'{key}={value}' for key, value in params.items())})" if params else ""
        extractor = Extractor(descriptor, by_channel=color)
        methods[label or descriptor.name + spelt_out] = Method(params, extractor)
    if not methods or len(methods) < len(specs):
        raise ValueError("descriptors must hold at least one, each with a name of its own. Label them in a dict.")
    return methods


def methods_of_model(model: Any, descriptors: Any) -> dict[str, Method]:
    from sklearn.base import clone

    if descriptors is None:
        return {"classifier": Method({}, Extractor(as_descriptor(model.descriptor or model.DEFAULT)), model)}
    return {
        label: method._replace(model=clone(model).set_params(descriptor=method.extractor.descriptor))
        for label, method in make_methods(descriptors, color=False).items()
    }
