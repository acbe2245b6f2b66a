"""Commands whose text may be typed without quotes."""

import click


class Command(click.Command):
    """A command whose last argument is a text.

    Everything from the text's first word to its last is text, even the `-p` of
    `Run mkdir -p build first`. Options stand before the text or after it.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--" in args:
            return super().parse_args(ctx, args)

        positions = self._positions_of_arguments(args)
        count_before_text = sum(isinstance(each, click.Argument) for each in self.params) - 1
        in_text = positions[count_before_text:]
        if not in_text:
            return super().parse_args(ctx, args)

        start = in_text[0]
        end = in_text[-1] + 1
        return super().parse_args(ctx, [*args[:start], *args[end:], "--", *args[start:end]])

    def _positions_of_arguments(self, args: list[str]) -> list[int]:
        """Return the positions of the words that are neither an option nor its value."""
        options = [each for each in self.params if isinstance(each, click.Option)]
        takes_value = {name for option in options if not option.is_flag for name in option.opts}

        positions = []
        is_value = False
        for position, word in enumerate(args):
            if is_value:
                is_value = False
            elif word.startswith("-") and word != "-":
                is_value = word in takes_value
            else:
                positions.append(position)
        return [] if is_value else positions  # With none, click reports the missing value.
