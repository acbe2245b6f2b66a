"""Entry points. The hook is dispatched before click is imported, which would double its time."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from crossmem.fronts import hook

        hook.main(arguments[1:])
    else:
        from crossmem.fronts import cli

        cli.main(arguments)


def serve() -> None:
    from crossmem.fronts import cli

    cli.main(["serve", *sys.argv[1:]])


if __name__ == "__main__":
    main()
