"""Loopback servers and helpers for the tests."""
