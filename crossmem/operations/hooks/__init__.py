"""What crossmem does when a host runs its hook."""
