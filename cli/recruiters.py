"""The recruiters that the server and the commands are handed."""

from attention_mnist.core.recruiting.links import link_recruiters
from attention_mnist.core.recruiting.recruiter import Recruiter
from attention_mnist.core.study import Study
from attention_mnist.mturk import MturkRecruiter
from attention_mnist.prolific import ProlificRecruiter


def recruiters_for(study: Study) -> dict[str, Recruiter]:
    return {**link_recruiters(), "mturk": MturkRecruiter(), "prolific": ProlificRecruiter()}
