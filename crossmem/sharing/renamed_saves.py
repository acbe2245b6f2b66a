"""Writing a project's new key into a store, since only this machine knows of the change."""

from crossmem.projects.addresses import is_remote
from crossmem.projects.groups import matches
from crossmem.resources import Resources
from crossmem.stores import notes
from crossmem.stores.ingester import SEPARATOR
from crossmem.stores.store import Store


def record(resources: Resources, store: Store) -> None:
    """An old remote stays in the file, as other clones may still have it."""
    patterns = store.matches + resources.registry.unaliased(store.matches)
    for path, key in dict(resources.index.annotations("renamed", store.path)).items():
        fields = notes.fields_of(path)
        if not fields or (store.team and not matches(key, patterns)):
            continue
        if is_remote(fields.get("project", "")):
            later = filter(None, (fields.get("renamed_to"), key))
            store.write(path, notes.with_fields(path, {"renamed_to": SEPARATOR.join(later)}))
        else:
            changes = {"project": key, "upstream": resources.registry.upstream_of(key)}
            store.write(path, notes.with_fields(path, changes))
