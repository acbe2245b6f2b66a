"""Whether a group is sealed or open is asked in `access.py`, and nowhere else."""

import ast
from pathlib import Path

import crossmem

PACKAGE = Path(crossmem.__file__).parent
# These show a seal to the user, or are the command that sets one. None decides who sees what.
ABOUT_SEALS = {
    "browse/projects.py",
    "cli/commands/projects.py",
    "graph/building.py",
    "setup/sealing.py",
}


def asks_about_a_wall(path):
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    attributes = [node for node in nodes if isinstance(node, ast.Attribute) and node not in called]
    return any(attribute.attr in ("sealed", "open") for attribute in attributes)


def test_no_other_module_decides_on_a_wall():
    asking = filter(asks_about_a_wall, PACKAGE.rglob("*.py"))

    assert {path.relative_to(PACKAGE).as_posix() for path in asking} == {"access.py", *ABOUT_SEALS}
