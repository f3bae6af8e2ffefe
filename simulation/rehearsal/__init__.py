"""A whole paid study against a local stand-in for the marketplace."""
