"""Amazon Mechanical Turk, through boto3."""

from attention_mnist.mturk.recruiter import MturkRecruiter

__all__ = ["MturkRecruiter"]
