"""Past conversations: carrying one on in another tool, and finding one.

`handoff/` reads the hosts' transcripts directly. `searching.py` needs the index that `indexing/`
keeps. Both get conversations only through `conversations.py`, which hides those out of reach.
`switch.py` says whether history is on.
"""
