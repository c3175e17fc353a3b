"""Naming the features of a vector in which each member's own are repeated, for channels or for planes."""

from collections.abc import Callable, Sequence

from ..descriptors import Descriptor, Function, Joined


def name_features(
    descriptor: Descriptor, endings: Callable[[Descriptor], Sequence[str]], n_features: int | None = None
) -> list[str]:
    """Each member's names, once with each of its `endings`.

    A function's length may depend on the image. Given the vector's, that of the first function follows from it.
    """

    def repeated(member: Descriptor, names: list[str]) -> list[str]:
        return [name + ending for ending in endings(member) for name in names]

    members = descriptor.members
    functions = [(i, each) for i, each in enumerate(members) if isinstance(each, Function)]
    if n_features is None or not functions:
        names = [repeated(each, each.feature_names()) for each in members]
    else:
        position, function = functions[0]
        names = [repeated(each, each.feature_names()) for i, each in enumerate(members) if i != position]
        length = (n_features - sum(map(len, names))) // len(endings(function))
        names.insert(position, repeated(function, function.feature_names(length)))
    return descriptor.join_names(names) if isinstance(descriptor, Joined) else names[0]
