"""Search by meaning. Only `switch` and `embedding` can be imported without the `semantic` extra."""
