"""What the money card and `status` add to the amounts."""

from support.fieldwork import HOUR_S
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
