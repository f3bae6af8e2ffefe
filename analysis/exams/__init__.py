"""The takers of a visual Turing test, side by side."""
