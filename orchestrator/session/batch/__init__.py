"""Many requests, each in a session of its own, on this machine or on a Ray cluster."""
