"""Keeping count of the bytes that are left while a text is put together."""

from collections.abc import Callable
from typing import TypeVar

from crossmem.system import limits

T = TypeVar("T")

_SHRINK_FACTOR = 0.98  # Aiming a little low saves further attempts.


class Budget:
    def __init__(self, size: int) -> None:
        self.free = size  # In bytes. It is negative once more has been charged than there was.

    def free_after(self, text: str) -> int:
        """Return the bytes that would be free if `text` were paid for."""
        return self.free - limits.size(text)

    def share(self, item_count: int) -> int:
        """Return what each of so many items gets if the free bytes are split evenly."""
        return self.free // item_count

    def spend(self, text: str, *, replacing: str = "") -> bool:
        """Pay for `text` if it fits, and return whether it did.

        `replacing` is a text that was paid for earlier, and whose bytes become free again.
        """
        if limits.size(text) > self.free + limits.size(replacing):
            return False
        self.charge(text, replacing=replacing)
        return True

    def charge(self, text: str, *, replacing: str = "") -> None:
        """Pay for `text` whether or not it fits."""
        self.free += limits.size(replacing) - limits.size(text)

    def fit(self, make: Callable[[int], T], room: int, measure: Callable[[T], int]) -> T:
        """Call `make` with less and less `room`, until what it makes fits in the free bytes.

        This is for a text that grows after it is made, as when it is escaped for a host.
        """
        while True:
            made = make(room)
            size = measure(made)
            if size <= self.free:
                return made
            room = int(room * _SHRINK_FACTOR * self.free / size)
