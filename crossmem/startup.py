"""What every command, hook and server does first."""

from crossmem import migrations
from crossmem.system.machine import Machine


def current_machine(**environment: str) -> Machine:
    """Return this machine, with its state folder brought up to date."""
    machine = Machine.from_environment(**environment)
    migrations.run(machine)
    return machine._replace(recorded=machine.bookkeeping.all("variables"))
