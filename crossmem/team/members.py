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

_KEY_PREFIX_CHARACTERS = 20
_NAME_CHARACTERS = 64
# A name, such as `Ada O'Neil` or `ci@acme.com`. Spaces and punctuation may only be inside it.
_NAME = r"\w(?:[\w .@'-]{0,62}\w)?"
_SHAPE: Shape = {"*": dict.fromkeys(("name", "role", "invited", "token_hash"), str)}


class Member(NamedTuple):
    key: str  # The name of their folder. Someone who is invited under a used name gets a new key.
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
    """Every method reads the file anew, so that a removal holds from the next request on."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, "members.json")
        self._folder = folder

    def all(self) -> list[Member]:
        if not os.path.exists(self._path):
            raise CrossmemError(
                f"{self._folder} has no members. Start with `crossmem team invite DIR NAME`."
            )
        entries = files.read_json(self._path, _SHAPE)
        return [Member(key, **fields) for key, fields in entries.items()]

    def folder_of(self, member: Member) -> str:
        return os.path.join(self._folder, "members", member.key)

    def with_token(self, token: str) -> Member | None:
        token_hash = _hash(token)
        for member in self.all():
            if secrets.compare_digest(member.token_hash, token_hash):
                return member
        return None

    def invite(self, name: str, *, admin: bool, read_only: bool) -> str:
        """Add a member, and return their token."""
        if not re.fullmatch(_NAME, name):
            raise CrossmemError("A name has up to 64 letters, digits, spaces and . @ ' - _.")
        role = _role(admin=admin, read_only=read_only)

        with self._locked():
            members = self.all() if os.path.exists(self._path) else []
            if any(member.name.casefold() == name.casefold() for member in members):
                raise NameTakenError(f"{name} is a member already.")

            token = _new_token()
            invited = Member(_new_key(name), name, role, timestamp(time.time()), _hash(token))
            self._save([*members, invited])
        return token

    def renew(self, name: str) -> str:
        """Replace a member's token, and return the new one.

        The token opens their personal notes, so this is never offered over HTTP.
        """
        with self._locked():
            member = self._named(name)
            token = _new_token()
            renewed = member._replace(token_hash=_hash(token))
            self._save([renewed if other == member else other for other in self.all()])
        return token

    def remove(self, name: str) -> Member:
        """Remove a member. Their personal notes stay on disk, where no token reaches them."""
        self._named(name)  # This fails for the wrong folder, before a lock file is made in it.
        with self._locked():
            member = self._named(name)
            self._save([other for other in self.all() if other != member])

        # Their index is deleted, because no later purge would reach the team's texts in it.
        for path in INDEX.found(self.folder_of(member)):
            with suppress(PermissionError):  # On Windows, a running service has it open.
                files.remove(path)
        return member

    def _named(self, name: str) -> Member:
        for member in self.all():
            if member.name.casefold() == name.casefold():
                return member
        raise UnknownMemberError(f"No member is called {name[:_NAME_CHARACTERS]}.")

    def _locked(self) -> AbstractContextManager[None]:
        return files.lock(os.path.join(self._folder, "service"), "members")

    def _save(self, members: list[Member]) -> None:
        entries = {
            member.key: member.as_json() | {"token_hash": member.token_hash} for member in members
        }
        files.write_json(self._path, entries)


def _role(*, admin: bool, read_only: bool) -> Role:
    if admin and read_only:
        raise CrossmemError("An admin can invite a writer, and so cannot be read-only.")
    if admin:
        return "admin"
    if read_only:
        return "read-only"
    return "member"


def _new_key(name: str) -> str:
    prefix = words.slug(name)[:_KEY_PREFIX_CHARACTERS] or "member"
    return f"{prefix}-{secrets.token_hex(6)}"


def _new_token() -> str:
    return f"cmem_{secrets.token_hex(32)}"


def _hash(token: str) -> str:
    # A token is random and long, so it needs no salt and no slow hash.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
