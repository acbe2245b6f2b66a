"""Further masking rules. They change what is shown and saved, and never a memory's identity."""

from crossmem.text.secrets.frozen.shapes import Shape

SHAPES: tuple[Shape, ...] = ()
