"""A signed-in client of the dashboard."""

import html
import re

from attention_mnist.server.dashboard.logins import login_link
from support.studies import api_client


def sign_in_browser(page, study, url):
    page.goto(login_link(study, url))
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("heading", name="Overview").wait_for()


class Researcher:
    def __init__(self, study):
        self.client = api_client(study)
        assert self.client.post(login_link(study, "http://127.0.0.1")).status_code == 303

    def get(self, path="", **query):
        return self.client.get(f"/dashboard/{path}", params=query)

    def read(self, path="", **query):
        """The words of a page."""
        response = self.get(path, **query)
        assert response.status_code == 200, response.text
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())

    @property
    def form_key(self):
        return re.search(r'name="form_key" value="(\w+)"', self.get("log").text)[1]

    def post(self, path, **fields):
        return self.client.post(f"/dashboard/{path}", data={"form_key": self.form_key, **fields})
