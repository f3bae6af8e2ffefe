"""Simulated crowds and stand-in marketplaces."""
