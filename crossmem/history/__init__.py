"""Past conversations: carrying one on in another tool, and finding one."""
