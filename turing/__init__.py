"""The visual Turing test: unpredictable yes/no questions about scenes, for machines and people."""
