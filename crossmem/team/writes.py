"""A member's writes. Each is on disk when it returns."""

from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.editing import forgetting, promoting, saving
from crossmem.model import Memory
from crossmem.system.errors import CrossmemError
from crossmem.team.members import Member
from crossmem.team.service import Service, project_named


def save(service: Service, member: Member, draft: saving.Draft) -> saving.Saved:
    def work(caller: Caller) -> saving.Saved:
        if not draft.project:
            raise CrossmemError('Give a `project`: its Git remote, `owner/name` or "everywhere".')
        key = project_named(caller, draft.project, is_for_writing=True)
        return saving.save(caller, draft._replace(project=key))

    return service.write(member, work, is_personal=not draft.shared)


def update(
    service: Service,
    member: Member,
    memory_id: str,
    text: str | None,
    section: str | None,
    project: str | None,
    importance: int | None,
) -> saving.Saved:
    def work(caller: Caller) -> saving.Saved:
        key = project_named(caller, project, is_for_writing=True)
        return saving.update(caller, memory_id, text, section, key, importance)

    return service.write(member, work, is_personal=_is_personal(service, member, memory_id))


def forget(service: Service, member: Member, memory_id: str) -> Memory:
    def work(caller: Caller) -> Memory:
        memory = lookup.by_id(caller, memory_id)
        forgetting.forget(caller, [memory])
        return memory

    return service.write(member, work, is_personal=_is_personal(service, member, memory_id))


def promote(service: Service, member: Member, memory_id: str) -> Memory:
    return service.write(member, lambda caller: promoting.promote(caller, memory_id))


def _is_personal(service: Service, member: Member, memory_id: str) -> bool:
    memory = service.read(member, lambda caller: lookup.by_id(caller, memory_id))
    return not memory.place.is_team
