"""What a simulated participant looks up, where a person would have read the instructions."""

from attention_mnist.core.sessions.session import open_session
from attention_mnist.core.study import Study


def check_answers(study: Study, token: str) -> list[int]:
    with open_session(study, token=token) as session:
        return [each.options.index(each.answer) for each in session.questions.check]
