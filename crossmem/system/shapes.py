"""Checking that JSON has the shape that its reader expects.

A shape is one of these:

    str                         a value of that type
    (str, NULL)                 a value that fits any of the alternatives
    [str]                       a list whose items all fit
    [str, int]                  a list with exactly these items
    {"*": int}                  a dictionary whose values all fit
    {"id": str, "home?": str}   a dictionary with these keys; one that ends in `?` may be missing

Other keys are let through, as a later version may add some.
"""

from typing import Any

Shape = type | tuple["Shape", ...] | list["Shape"] | dict[str, "Shape"]
NULL = type(None)


def fits(value: Any, shape: Shape) -> bool:
    return _all_fit([value], shape)


def _all_fit(values: list[Any], shape: Shape) -> bool:
    """Check many values at once, so that a table is checked a column at a time.

    That is quicker, and every hook reads a table with a row for each project.
    """
    if isinstance(shape, type):
        return all(issubclass(kind, shape) for kind in set(map(type, values)))
    if isinstance(shape, tuple):
        return _all_fit_one_of(values, shape)
    if isinstance(shape, list):
        return _all_fit(values, list) and _lists_fit(values, shape)
    return _all_fit(values, dict) and _dictionaries_fit(values, shape)


def _all_fit_one_of(values: list[Any], alternatives: tuple[Shape, ...]) -> bool:
    plain_types = tuple(shape for shape in alternatives if isinstance(shape, type))
    for value in values:
        if isinstance(value, plain_types):
            continue
        if not any(fits(value, shape) for shape in alternatives):
            return False
    return True


def _lists_fit(lists: list[list[Any]], item_shapes: list[Shape]) -> bool:
    if len(item_shapes) == 1:
        return _all_fit([item for items in lists for item in items], item_shapes[0])

    if any(len(items) != len(item_shapes) for items in lists):
        return False
    for position, shape in enumerate(item_shapes):
        if not _all_fit([items[position] for items in lists], shape):
            return False
    return True


def _dictionaries_fit(rows: list[dict[str, Any]], shapes: dict[str, Shape]) -> bool:
    if "*" in shapes:
        return _all_fit([value for row in rows for value in row.values()], shapes["*"])

    for key, shape in shapes.items():
        name = key.removesuffix("?")
        column = [row[name] for row in rows if name in row]
        is_required = name == key
        if is_required and len(column) < len(rows):
            return False
        if not _all_fit(column, shape):
            return False
    return True
