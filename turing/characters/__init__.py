"""Scenes of handwritten characters, and a system that reads them."""
