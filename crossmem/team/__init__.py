"""A team's memory as a service over HTTP."""
