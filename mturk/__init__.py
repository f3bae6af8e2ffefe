"""Recruiting on Amazon Mechanical Turk."""
