"""Pure functions on text: parsing, masking, splitting into words, framing."""
