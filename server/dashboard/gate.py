"""Lets nobody past /dashboard without a login, and no form without its key."""

import hmac

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from attention_mnist.core.store.batches import KINDS
from attention_mnist.core.study import Study
from attention_mnist.server.dashboard import logins

PREFIX = "/dashboard"
_AROUND_A_LINK = " .,;:!?)]>\"'"  # what comes along when a link is copied from a sentence
_UNREADABLE_COOKIES = (
    "Another site's cookie keeps the server from reading yours. Open your link in a private window."
)


def add_gate(blueprint: Blueprint, study: Study) -> None:
    def cookie_name() -> str:
        return f"dashboard-{study.id}"  # cookies ignore ports, and one machine may serve several studies

    # For the whole app and by path, so that a route added later, or one that does not exist, is covered too.
    @blueprint.before_app_request
    def require_login() -> ResponseReturnValue | None:
        if not f"{request.path}/".startswith(f"{PREFIX}/"):
            return None
        if request.headers.get("Cookie") == "":
            return _refuse(_UNREADABLE_COOKIES, 401)
        g.secret = request.cookies.get(cookie_name(), "")
        signed_in = logins.is_signed_in(study, g.secret)
        if request.endpoint == "dashboard.login":
            return follow_link(signed_in)
        if not signed_in:
            return _refuse("You are not signed in.", 401)
        g.form_key = logins.form_key(g.secret)
        if request.method == "POST" and not hmac.compare_digest(
            request.form.get("form_key", "").encode(), g.form_key.encode()
        ):
            return _refuse(
                "Nothing was done: that form did not come from this login. Go back and reload.", 403
            )
        return None

    def follow_link(signed_in: bool) -> ResponseReturnValue | None:
        """Only the button uses a link up: mail scanners and previews open links, and some run scripts."""
        token = request.args.get("token", "").strip(_AROUND_A_LINK)
        if logins.is_unused(study, token):
            if request.method != "POST":
                return render_template("dashboard/sign_in.html")
            if secret := logins.sign_in(study, token):
                return welcome(secret)
        return None if signed_in else _refuse("This link has been used, or has expired.", 401)

    def welcome(secret: str) -> ResponseReturnValue:
        response = redirect(_landing(), 303)
        behind_https = request.headers.get("X-Forwarded-Proto") == "https"
        response.set_cookie(
            cookie_name(),
            secret,
            max_age=logins.LIFETIME_S["browser"],
            path=PREFIX,
            secure=behind_https or study.settings.server.public_url == f"https://{request.host}",
            httponly=True,
            samesite="Lax",  # under Strict, a link opened from a mail or chat page would arrive signed out
        )
        return response

    @blueprint.route("/login", methods=["GET", "POST"])
    def login() -> ResponseReturnValue:
        return redirect(_landing(), 303)

    @blueprint.post("/logout")
    def logout() -> ResponseReturnValue:
        logins.sign_out(study, g.secret)
        response = redirect(f"{PREFIX}/", 303)
        response.delete_cookie(cookie_name(), path=PREFIX)
        return response


def _landing() -> str:
    kind = request.args.get("kind", "").strip(_AROUND_A_LINK)
    return url_for("dashboard.overview", kind=kind if kind in KINDS else None)


def _refuse(message: str, status: int) -> ResponseReturnValue:
    return render_template("dashboard/refused.html", message=message, offer_link=status == 401), status
