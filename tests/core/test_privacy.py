import pytest

from attention_mnist.core.privacy import redactor


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("I am a1worker77.", "I am #."),
        ("myIDisA1WORKER77thanks", "myIDis#thanks"),
        ("我的编号是A1WORKER77谢谢", "我的编号是#谢谢"),
        ("A1WORKER77-B and A1WORKER77", "# and #"),
        ("I am 4711, not 147110", "I am #, not 147110"),
        ("12 images", "12 images"),
    ],
)
def test_ids_are_removed_however_they_are_typed(typed, shown):
    redact = redactor(["A1WORKER77", "A1WORKER77-B", "4711", "12", ""])
    assert redact(typed) == shown.replace("#", "[id removed]")
