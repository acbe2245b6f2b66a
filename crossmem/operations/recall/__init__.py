"""What arrives unasked: a digest when a conversation starts, and a few notes on each prompt."""
