"""Writing a Dataset as files for other people and programs."""
