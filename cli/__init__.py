"""The attention-mnist command."""
