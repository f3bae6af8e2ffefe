"""From launch to stop with the real commands, and a worker in Chromium."""

import re

from playwright.sync_api import expect

from support.fieldwork import BASE, make_lab, stop_early  # noqa: F401
from support.player import Player
from support.specifications import check_mturk_calls, check_prolific_calls


def run(lab, *words):
    result = lab.run(*words)
    assert result.exit_code == 0, result.output
    return result.output


def task_frame(page):
    return page.wait_for_selector("iframe").content_frame()


def sessions(lab):
    with lab.study.database.read() as tx:
        return tx.all("SELECT * FROM sessions")


def sync_pay_and_stop(lab, page):
    run(lab, "sync")
    assert lab.market.books.payments == []
    for command in (("pay", "--yes"), ("pay", "--yes"), ("stop",)):
        run(lab, *command)
    [session] = sessions(lab)
    earned_cents = BASE + round(10 * session["score"])
    assert (session["kind"], session["provisional"]) == ("rehearsal", 0)
    assert lab.market.books.paid_cents == earned_cents
    assert {state for _, _, state in lab.ledger()} <= {"paid", "nothing_owed"}
    assert lab.market.offers() == []
    page.goto(lab.market.url)
    expect(page.locator("main")).to_contain_text(
        re.compile(rf"Approved.*paid \${earned_cents / 100:.2f}", re.S)
    )


def test_mturk(make_lab, page):  # noqa: F811
    lab = make_lab("mturk")
    lab.edit(server={"public_url": lab.server.url.replace("127.0.0.1", "localhost")})  # a third-party frame
    run(lab, "launch", "--recruiter", "mturk", "--places", "3", "--yes")
    page.goto(lab.market.url)
    page.get_by_role("link", name="Preview").click()
    Player(task_frame(page)).wait("preview")
    assert sessions(lab) == []
    with page.expect_navigation():
        page.get_by_role("button", name="Accept").click()
    player = Player(task_frame(page)).wait("consent").play_session()
    code = player.code
    player.button("return").click()
    expect(page.frame_locator("iframe").get_by_role("heading")).to_have_text("Submitted")
    [assignment] = lab.market.assignments.values()
    assert f"<FreeText>{code}</FreeText>" in assignment.fields["Answer"]
    sync_pay_and_stop(lab, page)
    assert {"CreateHIT", "ApproveAssignment", "UpdateExpirationForHIT"} <= check_mturk_calls(lab.market.calls)


def test_prolific(make_lab, page, shared):  # noqa: F811
    lab = make_lab("prolific")
    run(lab, "launch", "--recruiter", "prolific", "--places", "3", "--yes")
    page.goto(lab.market.url)
    page.get_by_role("button", name="Take part").click()
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open the study").click()
    player = Player(opened.value).wait("consent").play_session()
    code = player.code
    player.button("return").click()
    expect(opened.value.get_by_role("heading")).to_have_text("Submitted")
    lab.market.advance(0)
    assert [each.code for each in lab.market.submissions.values()] == [code]
    sync_pay_and_stop(lab, page)
    assert {"POST studies/", "POST submissions/{id}/transition/"} <= check_prolific_calls(
        lab.market.calls, shared
    )


def test_a_worker_who_stopped_early_collects_a_compensation_hit(make_lab, page):  # noqa: F811
    lab = make_lab("mturk")
    lab.open(1)
    page.goto(lab.market.url)
    page.get_by_role("link", name="Preview").click()
    with page.expect_navigation():
        page.get_by_role("button", name="Accept").click()
    [assignment] = lab.market.assignments.values()
    stop_early(lab.visitor(assignment.place.query))
    with page.expect_navigation():
        page.get_by_role("button", name="Return").click()
    lab.compensate(assignment.place.worker_id)
    page.reload()
    page.get_by_role("row", name="Payment").get_by_role("link").click()
    with page.expect_navigation():
        page.get_by_role("button", name="Accept").click()
    frame = page.frame_locator("iframe")
    frame.get_by_role("button").click()
    expect(frame.get_by_role("heading")).to_have_text("Submitted")
    assert lab.problems() == []
    assert ("compensation", 170, "paid") in lab.ledger()
    assert lab.market.books.cents_by_worker() == {assignment.place.worker_id: 170}
