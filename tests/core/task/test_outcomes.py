import numpy as np
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from attention_mnist.core.task import Rules, exclusion, judge, outcome_of
from attention_mnist.core.task.outcomes import outcomes

RULES = Rules(episodes=4)


@pytest.mark.parametrize(
    ("choices", "complete", "score", "right_at_end", "samples"),
    [
        ("a a a a", True, 4, True, 1),
        ("a b a a", True, 3, True, 3),
        ("b b b a", True, 1, True, 4),
        ("a a a ab", True, 3.5, True, 4),
        ("a a a b", True, 3, False, 4),
        ("a", True, 4, True, 1),
        ("ab a", True, 3.5, True, 2),
        ("a ab", True, 2.5, True, 4),
        ("a b", True, 1, False, 4),
        ("a a a", False, 3, False, 4),
        ("", False, 0, False, 4),
        ("", True, 0, False, 4),
    ],
)
def test_outcomes_worked_by_hand(choices, complete, score, right_at_end, samples):
    choices = [tuple(each) for each in choices.split()]
    assert outcome_of(RULES, choices, "a", complete=complete) == (len(choices), score, right_at_end, samples)


def test_usable_means_complete_with_the_true_class_in_the_last_choice():
    def why_not(status, choices):
        outcome = outcome_of(Rules(), choices, "a", complete=status == "complete")
        return exclusion(status, right_at_end=outcome.right_at_end)

    assert why_not("complete", [("b",)] * 11 + [("a", "b")]) is None
    assert why_not("timed_out", [("a",)] * 11) == "timed_out"
    assert why_not("complete", [("a",)] * 11 + [("b",)]) == "wrong_last_choice"


def test_a_reason_of_the_session_comes_before_any_of_the_trial():
    assert exclusion("complete", right_at_end=True, provisional=True) == "session_provisional"
    assert exclusion("abandoned", right_at_end=False, provisional=True, excluded=True) == "session_excluded"


CHOICES = st.lists(st.sampled_from([("a",), ("a",), ("b",), ("a", "b"), ("a", "b", "c")]), max_size=6)


@seed(0)
@given(st.lists(st.tuples(CHOICES, st.booleans(), st.integers(6, 9)), max_size=8))
def test_trials_judged_together_each_follow_the_definitions(trials):
    verdicts = [judge(RULES, choice, "a") for choices, _, _ in trials for choice in choices]
    hit, exact, score = np.reshape(verdicts, (-1, 3)).T
    found = outcomes(
        np.array([index for index, (choices, _, _) in enumerate(trials) for _ in choices], dtype=int),
        hit > 0,
        exact > 0,
        score,
        complete=np.array([complete for _, complete, _ in trials], dtype=bool),
        most_episodes=np.array([most for _, _, most in trials], dtype=int),
    )
    for (choices, complete, most), *outcome in zip(trials, *found, strict=True):
        settled = [at + 1 for at in range(len(choices)) if set(choices[at:]) == {("a",)}]
        scored = choices + choices[-1:] * (most - len(choices)) if complete else choices
        assert outcome == [
            len(choices),
            pytest.approx(sum(1 / len(choice) for choice in scored if "a" in choice)),
            complete and bool(choices) and "a" in choices[-1],
            settled[0] if complete and settled else most,
        ]
