"""Writing a project's new key into a store, since only this machine knows of the change."""

from crossmem import codec
from crossmem.caller.caller import Caller
from crossmem.projects.addresses import is_remote
from crossmem.projects.groups import matches
from crossmem.stores import notes
from crossmem.stores.store import Store


def record(caller: Caller, store: Store) -> None:
    """The stores must be locked, and their index up to date."""
    upkeep = caller.unrestricted()
    patterns = upkeep.projects.patterns_of(store)
    for path, key in dict(upkeep.index.annotations("renamed", store.path)).items():
        fields = notes.fields_of(path)
        if not fields or (store.team and not matches(key, patterns)):
            continue

        changes: notes.Fields
        if is_remote(fields.get("project", "")):
            # The old remote stays in the file, as other clones may still have it.
            later = [*codec.items(fields.get("renamed_to")), key]
            changes = {"renamed_to": codec.SEPARATOR.join(later)}
        else:
            changes = {"project": key, "upstream": upkeep.projects.upstream(key)}
        store.write(path, notes.with_fields(path, changes))
