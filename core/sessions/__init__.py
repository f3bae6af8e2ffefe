"""A participant's visit, from arrival to the completion code."""
