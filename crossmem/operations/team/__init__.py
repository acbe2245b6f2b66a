"""A team's memory as a service: its members, and what they may ask of it."""
