"""Checking that JSON has the shape that its reader expects.

A shape is a type, a tuple of alternatives, a list of one shape for all items or of one for each,
or a dictionary of shapes. There `*` stands for any key, and a key that ends in `?` may be missing.
Other keys are let through, as a later version may add some.
"""

from typing import Any

Shape = type | tuple["Shape", ...] | list["Shape"] | dict[str, "Shape"]
NULL = type(None)


def fits(value: Any, shape: Shape) -> bool:
    return _all_fit([value], shape)


def _all_fit(values: list[Any], shape: Shape) -> bool:
    """A table is checked a column at a time, as every hook reads one with a row per project."""
    if isinstance(shape, type):
        return all(issubclass(kind, shape) for kind in set(map(type, values)))
    if isinstance(shape, tuple):
        kinds = tuple(own for own in shape if isinstance(own, type))
        others = (value for value in values if not isinstance(value, kinds))
        return all(any(fits(value, own) for own in shape) for value in others)
    if not _all_fit(values, type(shape)):
        return False
    if isinstance(shape, list):
        if len(shape) == 1:
            return _all_fit([item for value in values for item in value], shape[0])
        return all(len(value) == len(shape) for value in values) and all(
            _all_fit([value[position] for value in values], own)
            for position, own in enumerate(shape)
        )
    if "*" in shape:
        return _all_fit([item for value in values for item in value.values()], shape["*"])
    for key, own in shape.items():
        name = key.removesuffix("?")
        column = [value[name] for value in values if name in value]
        is_missing = name == key and len(column) < len(values)
        if is_missing or not _all_fit(column, own):
            return False
    return True
