"""What the money card and `status` add to the amounts."""

import json

from attention_mnist.core.forget import forget_identities
from support.fieldwork import BONUS, HOUR_S
from support.researcher import Researcher


def test_someone_who_vanished_on_the_older_terms_is_listed_with_their_session(make_lab):
    lab = make_lab("link")
    lab.open(2)
    with lab.study.database.write() as tx:
        tx.run("UPDATE batches SET pays_finished_trials = 0")
    lab.visitor({}).go_to("rest", trials_done=1)
    lab.wait(HOUR_S)
    lab.sync()
    researcher = Researcher(lab.study)
    page = researcher.read()
    assert "1 payment needs your decision" in page
    assert "For you to decide Vanished" in page
    assert "claim-1 $1.70" in page  # half of $3.00, and two points at 10 cents
    assert 'sessions/1?kind=rehearsal">claim-1' in researcher.get().text


def test_a_payment_that_we_never_sent_is_shown(make_lab):
    lab = make_lab("mturk")
    lab.open(1)
    worker = lab.finisher()
    lab.pay()
    researcher = Researcher(lab.study)
    assert "unexplained" not in (researcher.read() + lab.run("status").output).lower()
    lab.market.grant_bonus(worker.place, BONUS, "Again")
    lab.sync()
    # 40 cents, and a fifth for MTurk.
    assert "$0.48 of what is spent is unexplained" in researcher.read()
    assert "Unexplained $0.48 of that" in " ".join(lab.run("status").output.split())
    assert (
        json.loads(lab.run("status", "--json").stdout)["kinds"]["rehearsal"]["money"]["unexplained_cents"]
        == 48
    )


def test_status_says_that_a_batch_is_sealed(make_lab):
    lab = make_lab("link")
    lab.open(1)
    lab.stop()
    assert "1 place, 0 taken, closed" in lab.run("status").output
    forget_identities(lab.study)
    assert "1 place, 0 taken, sealed: its identities are erased" in lab.run("status").output
