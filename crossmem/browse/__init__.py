"""Reading memories and projects without a query."""
