"""study.toml: what it may hold, how it is read and how it is first written."""
