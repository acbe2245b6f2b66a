"""Entry points. The hook is dispatched before click is imported, which would double its time."""

import gc
import sys

from crossmem import ALLOCATIONS_BETWEEN_COLLECTIONS


def main(*command: str) -> None:
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)

    arguments = [*command, *sys.argv[1:]]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from crossmem import hook

        hook.main(arguments[1:])
    else:
        from crossmem import cli

        cli.main(arguments)


def serve() -> None:
    main("serve")


if __name__ == "__main__":
    main()
