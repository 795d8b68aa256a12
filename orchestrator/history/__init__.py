"""Recorded sessions: finding, replaying, forking and repeating them."""
