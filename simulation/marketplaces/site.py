"""The pages where a person works as one of the marketplace's workers."""

from flask import Flask, Response, g, redirect, render_template, request
from flask.typing import ResponseReturnValue

from attention_mnist.core.wording import format_money
from attention_mnist.simulation.marketplaces.marketplace import Declined, Marketplace, Place


def login_cookie(market: Marketplace) -> str:
    # Browsers share cookies between ports, and an earlier stand-in's worker is unknown to this one.
    return f"worker_{market.url.rpartition(':')[2]}"


def own_place(market: Marketplace, place_id: str) -> tuple[Place, str]:
    for place, status in reversed(market.history(logged_in_worker(market))):
        if place.id == place_id:
            return place, status
    raise Declined("This place is not yours.")


def worker_site(market: Marketplace, work_page: str) -> Flask:
    app = Flask(__name__)
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
    app.jinja_env.globals["market"] = market
    app.jinja_env.filters["money"] = lambda cents: format_money(cents, market.currency)

    @app.get("/")
    def offers() -> str:
        with market.turn():
            worker_id = logged_in_worker(market)
            return render_template(
                "offers.html",
                offers=[offer for offer in market.offers() if market.may_take(worker_id, offer.id)],
                history=market.history(worker_id),
                earned_cents=market.books.cents_by_worker()[worker_id],
                messages=[text for recipient, text in market.messages if recipient == worker_id],
            )

    @app.post("/accept/<offer_id>")
    def accept(offer_id: str) -> ResponseReturnValue:
        return redirect(f"/work/{market.accept(logged_in_worker(market), offer_id).id}", 303)

    @app.get("/work/<place_id>")
    def work(place_id: str) -> str:
        place, status = own_place(market, place_id)
        return render_template(work_page, place=place, status=status)

    @app.post("/return/<place_id>")
    def give_back(place_id: str) -> ResponseReturnValue:
        market.give_back(own_place(market, place_id)[0])
        return redirect("/", 303)

    @app.errorhandler(Declined)
    def declined(error: Declined) -> ResponseReturnValue:
        return render_template("notice.html", heading="Not accepted", text=str(error)), 400

    @app.after_request
    def log_in(response: Response) -> Response:
        if "new_worker" in g:
            response.set_cookie(login_cookie(market), g.new_worker, httponly=True, samesite="Lax")
        return response

    return app


def logged_in_worker(market: Marketplace) -> str:
    if known := request.cookies.get(login_cookie(market)):
        return known
    return str(g.setdefault("new_worker", market.new_worker()))
