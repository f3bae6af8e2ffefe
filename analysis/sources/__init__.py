"""Readers that turn each kind of source into a Dataset."""
