"""Hand-offs: choosing a conversation, reading its transcript, and briefing a model on it."""
