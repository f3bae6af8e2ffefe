import pytest

from attention_mnist.core.sessions.masking import redactor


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


def test_an_id_that_the_database_does_not_hold_is_known_by_its_shape():
    ids = "5f3a9c0e1b2d4a6f8c7e9b0d, a2xk39qlm7rt1z. 3ABCDEFGHIJ0123456789KLMNOPQRS/7-0123456789abcdef"
    assert redactor([])(ids) == "[id removed], [id removed]. [id removed]/[id removed]"
    words = "Acknowledgements, authentication, 2027-01-02, Firefox 128 and 1234567890"
    assert redactor([])(words) == words
