"""`members.json`: who may use a team's service. Of a token, only its hash is kept."""

import hashlib
import os
import re
import secrets
import time
from contextlib import AbstractContextManager, suppress
from typing import Literal, NamedTuple

from crossmem.model import timestamp
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.system.layout import INDEX
from crossmem.system.shapes import Shape
from crossmem.text import words

Role = Literal["admin", "member", "read-only"]

_NAME = r"\w(?:[\w .@'-]{0,62}\w)?"
_SHAPE: Shape = {"*": dict.fromkeys(("name", "role", "invited", "token_hash"), str)}


class Member(NamedTuple):
    key: str  # names their folder; one who is invited under an earlier name gets a new one
    name: str
    role: Role
    invited: str
    token_hash: str

    @property
    def may_write(self) -> bool:
        return self.role in ("admin", "member")

    def as_json(self) -> dict[str, str]:
        return {"name": self.name, "role": self.role, "invited": self.invited}


class UnknownMemberError(CrossmemError):
    pass


class NameTakenError(CrossmemError):
    pass


class Members:
    """Each question reads the file, so that a removal holds from the next request on."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, "members.json")
        self._folder = folder

    def all(self) -> list[Member]:
        if not os.path.exists(self._path):
            raise CrossmemError(
                f"{self._folder} has no members. Start with `crossmem team invite DIR NAME`."
            )
        return [Member(key, **own) for key, own in files.read_json(self._path, _SHAPE).items()]

    def with_token(self, token: str) -> Member | None:
        wanted = _hash(token)
        return next((m for m in self.all() if secrets.compare_digest(m.token_hash, wanted)), None)

    def invite(self, name: str, *, admin: bool, read_only: bool) -> str:
        """Returns their token."""
        if not re.fullmatch(_NAME, name):
            raise CrossmemError("A name has up to 64 letters, digits, spaces and . @ ' - _.")
        if admin and read_only:
            raise CrossmemError("An admin can invite a writer, and so cannot be read-only.")
        role: Role = "admin" if admin else "read-only" if read_only else "member"
        with self._locked():
            members = self.all() if os.path.exists(self._path) else []
            if any(member.name.casefold() == name.casefold() for member in members):
                raise NameTakenError(f"{name} is a member already.")
            key, token = f"{words.slug(name)[:20] or 'member'}-{secrets.token_hex(6)}", _new_token()
            self._save([*members, Member(key, name, role, timestamp(time.time()), _hash(token))])
        return token

    def renew(self, name: str) -> str:
        """A new token opens their personal notes, so this is never offered over HTTP."""
        with self._locked():
            member, token = self._named(name), _new_token()
            renewed = member._replace(token_hash=_hash(token))
            self._save([renewed if other == member else other for other in self.all()])
        return token

    def remove(self, name: str) -> Member:
        """Their personal notes stay on disk, where no token reaches them."""
        self._named(name)  # before a lock is made in what may be the wrong folder
        with self._locked():
            member = self._named(name)
            self._save([other for other in self.all() if other != member])
        # No later purge would reach the team's texts in it.
        for path in INDEX.found(os.path.join(self._folder, "members", member.key)):
            with suppress(PermissionError):  # on Windows, a running service has it open
                files.remove(path)
        return member

    def _named(self, name: str) -> Member:
        for member in self.all():
            if member.name.casefold() == name.casefold():
                return member
        raise UnknownMemberError(f"No member is called {name[:64]}.")

    def _locked(self) -> AbstractContextManager[None]:
        return files.lock(os.path.join(self._folder, "service"), "members")

    def _save(self, members: list[Member]) -> None:
        entries = {m.key: m.as_json() | {"token_hash": m.token_hash} for m in members}
        files.write_json(self._path, entries)


def _new_token() -> str:
    return f"cmem_{secrets.token_hex(32)}"


def _hash(token: str) -> str:
    """A token is random and long, so it needs no salt and no slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
