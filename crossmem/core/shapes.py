"""Checking that JSON has the shape that its reader expects.

A shape is a type, a tuple of alternatives, a list of one shape for all items or of one for each,
or a dictionary of shapes. There `*` stands for any key, and a key that ends in `?` may be missing.
Other keys are let through, as a later version may add some.
"""

from itertools import repeat
from typing import Any

Shape = type | tuple["Shape", ...] | list["Shape"] | dict[str, "Shape"]
NULL = type(None)


def fits(value: Any, shape: Shape) -> bool:
    if isinstance(shape, type):
        return isinstance(value, shape)
    if isinstance(shape, tuple):
        return any(map(fits, repeat(value), shape))
    if isinstance(shape, list):
        if not isinstance(value, list):
            return False
        if len(shape) == 1:
            return all(map(fits, value, repeat(shape[0])))
        return len(value) == len(shape) and all(map(fits, value, shape))
    if not isinstance(value, dict):
        return False
    if "*" in shape:
        return all(map(fits, value.values(), repeat(shape["*"])))
    for key, inner in shape.items():
        name = key.removesuffix("?")
        if not (fits(value[name], inner) if name in value else name != key):
            return False
    return True
