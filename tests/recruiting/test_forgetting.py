from attention_mnist.core.forget import forget_participant
from support.studies import dump


def test_what_the_researcher_wrote_about_someone_goes_with_them(make_lab):
    lab = make_lab("link")
    lab.open(1)
    code = lab.visitor({}).finish()["code"]
    lab.reject(code, reason="Pat Example wrote that they want no pay")
    assert forget_participant(lab.study, code) == (1, 0)
    assert "Pat Example" not in repr(dump(lab.study))
    assert not lab.problems()
