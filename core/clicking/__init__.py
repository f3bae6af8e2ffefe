"""The click task in a study. Its rules are in `core.task`, and its page in frontend/static/clicking."""
