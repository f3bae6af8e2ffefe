"""What a simulated participant looks up, where a person would have read the instructions."""

from attention_mnist.core.sessions.session import open_session
from attention_mnist.core.study import Study
from attention_mnist.core.task import Rules


def rules_of(study: Study, token: str, trial_number: int) -> Rules:
    with open_session(study, token=token) as session:
        return Rules.from_json(session.batch_for(trial_number).terms.rules)


def check_answers(study: Study, token: str) -> list[int]:
    with open_session(study, token=token) as session:
        return [each.options.index(each.answer) for each in session.questions.check]
