"""A plan that a person wrote: read, checked against the team, and given its parameters."""
