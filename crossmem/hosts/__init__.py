"""All that is known of each coding tool, in one module or folder for each.

A new host needs a line in `table.py`. If its hooks report tool calls in a shape of their own,
it needs one in `tool_calls.py` too.
"""
