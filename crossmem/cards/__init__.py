"""Having a model write an index card for each note. `docs/cards.md` is the manual."""
