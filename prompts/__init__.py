"""Jinja templates for every word that a model is sent."""
