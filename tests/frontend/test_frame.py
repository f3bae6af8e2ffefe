"""A session inside another site's frame, in a browser that blocks cookies and storage."""

import json
import shutil
import threading
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import Error, expect

from attention_mnist.core.recruiting.recruiter import Arrival, Completion, OpenLink, PageOrigins
from support.browser import QUIET_FLAGS
from support.player import Player


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(
            f'<h1>Site</h1><iframe src="{escape(self.server.task_url)}" width="800" height="600"></iframe>'
        )

    def do_POST(self):
        self.server.posted.append(
            dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        )
        self.server.referer = self.headers["Referer"]
        self.reply("<p>Submitted</p>")

    def reply(self, html):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(html.encode())

    def log_message(self, *_):
        pass


class Framing(OpenLink):
    def __init__(self, origin):
        self.origin = origin

    def arrive(self, batch, query):
        return Arrival(query["worker"], "A1")

    def completion(self, batch, arrival, outcome, session_code):
        fields = {"assignmentId": arrival.assignment_id, "code": session_code, "submit": "a&b"}
        return Completion(session_code, f"{self.origin}/submit", fields)

    def page_origins(self, batch):
        return PageOrigins((self.origin,), (self.origin,))


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.posted, server.origin = [], f"http://localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def cookieless_page(playwright, tmp_path):
    preferences = tmp_path / "profile/Default/Preferences"
    preferences.parent.mkdir(parents=True)
    preferences.write_text(json.dumps({"profile": {"default_content_setting_values": {"cookies": 2}}}))
    on_path = shutil.which("chromium") or shutil.which("chromium-browser")
    # Playwright's default headless shell has no profile, so it is asked for its full build.
    which = {"executable_path": on_path} if on_path else {"channel": "chromium"}
    with playwright.chromium.launch_persistent_context(
        tmp_path / "profile", args=QUIET_FLAGS, **which
    ) as context:
        yield context.pages[0]


def test_a_whole_session_in_a_cross_origin_frame_without_cookies(live, site, cookieless_page):
    page, scene = cookieless_page, live(recruiter=Framing(site.origin))
    site.task_url = scene.url + "?worker=W1"

    def open_site():
        page.goto(site.origin)
        return Player(page.query_selector("iframe").content_frame()).wait()

    player = open_site()
    with pytest.raises(Error, match="Access is denied"):
        player.view.evaluate("localStorage")
    player.play_session(until="trial")
    player.click(35, 215)
    pixels = player.pixels()

    player = open_site()
    assert player.position == (1, 1, "choose")
    assert (player.pixels() == pixels).all()
    assert (pixels == scene.expected_pixels([(21, 3)])).all()
    assert player.view.evaluate("document.documentElement.scrollHeight") <= 600
    player.play_session()
    player.button("code_copy").click()
    expect(player.view.locator(".code")).to_contain_text("Copied")
    player.button("return").click()

    expect(player.view.locator("body")).to_have_text("Submitted")
    (session,) = scene.rows("sessions")
    assert site.posted == [{"assignmentId": "A1", "code": session["completion_code"], "submit": "a&b"}]
    assert site.referer is None
    assert session["outcome"] == "finished"
