"""What every command, hook and server does first."""

from crossmem import migrations
from crossmem.system.machine import Machine


def current_machine() -> Machine:
    return prepared(Machine.from_environment())


def prepared(machine: Machine) -> Machine:
    """Bring a machine's state folder up to date, and add what `setup` has recorded there."""
    migrations.run(machine)
    return machine._replace(recorded=machine.bookkeeping.all("variables"))
