"""Work that nobody waits for: a server's upkeep, and jobs in processes of their own."""
