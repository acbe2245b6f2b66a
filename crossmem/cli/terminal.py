"""Whether a person is at the terminal, and may therefore look past a seal."""

import sys

import click

from crossmem.system.errors import CrossmemError


def is_interactive() -> bool:
    """Whether standard input is a terminal."""
    is_terminal = bool(sys.stdin and sys.stdin.isatty())
    if sys.platform == "win32" and is_terminal:
        # On Windows, isatty() is true of NUL too. Only a real console has a mode.
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdin.fileno()))
        mode = ctypes.c_ulong()
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(mode)))
    return is_terminal


def require_for(action: str) -> None:
    """Refuse an action that must be confirmed, if there is nobody to ask."""
    if not is_interactive():
        raise CrossmemError(f"This would {action}. With no terminal to ask in, pass --confirm.")


def look_past_seals(option: str) -> None:
    """Let the rest of this command see sealed memories, as `option` has asked."""
    if not is_interactive():
        raise CrossmemError(
            f"{option} needs a terminal, so that no agent or script can pass a seal."
        )
    click.get_current_context().meta["unsealed"] = True


def is_past_seals() -> bool:
    return bool(click.get_current_context().meta.get("unsealed"))
