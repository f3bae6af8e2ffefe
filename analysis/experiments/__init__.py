"""Contrasts between conditions, and planning for them."""
