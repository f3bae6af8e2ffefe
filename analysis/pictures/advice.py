"""Says when a study has enough viewers."""

from collections.abc import Sequence

from attention_mnist.analysis.pictures.agreement import ENOUGH, Curve, viewers_needed
from attention_mnist.core.wording import counted


def when_to_stop(between_groups: Curve, viewers: Sequence[int]) -> str:
    """`viewers` has a count for each picture that has any."""
    size, needed = len(between_groups.values), viewers_needed(between_groups)
    if not size:
        return "No picture has two viewers yet, so it is too early to say when to stop."
    groups = f"two separate groups of {size}" if size > 1 else "two single viewers"
    so_far = f"So far the maps of {groups} correlate at {between_groups.values[-1]:z.2f}"
    if needed is None:
        return f"{so_far}, which is too little to say how many viewers would be enough."
    each = f"{counted(needed, 'viewer')} a picture"
    if needed <= size:
        rule = f"With {each}, the maps of two separate groups correlate at {ENOUGH:.2f} or more."
    else:
        rule = f"{so_far}. At that rate, about {each} would bring this to {ENOUGH:.2f}."
    if short := sum(count < needed for count in viewers):
        return f"{rule} Keep collecting: {counted(short, 'picture has', 'pictures have')} fewer."
    return f"{rule} Each picture viewed so far has that many, so you can stop collecting on these."
