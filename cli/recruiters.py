"""The recruiters that the server is handed."""

from attention_mnist.core.recruiting.recruiter import OpenLink, Recruiter
from attention_mnist.core.study import Study


def recruiters_for(study: Study) -> dict[str, Recruiter]:
    return {"link": OpenLink()}
