"""Building and reading stimulus sets."""
