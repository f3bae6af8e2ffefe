"""Prolific, through its HTTP API."""

from attention_mnist.prolific.recruiter import ProlificRecruiter

__all__ = ["ProlificRecruiter"]
