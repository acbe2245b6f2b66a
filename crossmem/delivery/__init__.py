"""The one way out to a model: the frame, the budget, and the log of what was given."""
