"""Full-size pictures are too heavy to write into a page, so the browser asks for those that it shows."""

from flask import Blueprint, Response, abort, request

from attention_mnist.analysis.pictures.drawing import encoded, shown
from attention_mnist.analysis.pictures.maps import Size
from attention_mnist.core.store import listings
from attention_mnist.core.store.click_results import has_set
from attention_mnist.core.study import Study
from attention_mnist.server.dashboard.click_replay import replay_of
from attention_mnist.server.dashboard.views import ID

LONGEST_PX = 960


def add_picture_routes(blueprint: Blueprint, study: Study) -> None:
    @blueprint.get(f"/sets/<{ID}:set_id>/<int(min=16, max={LONGEST_PX}):side_px>")
    def thumbnail(set_id: int, side_px: int) -> Response:
        with study.database.read() as tx:
            items = study.stored_set(tx, set_id).by_name if has_set(tx, set_id) else {}
        item = items.get(request.args.get("name", "")) or abort(404)
        response = Response(encoded(item.picture.thumbnail(side_px), "jpeg"), mimetype="image/jpeg")
        response.headers["Cache-Control"] = "private, max-age=86400"  # its address holds its digest
        return response

    @blueprint.get(f"/sessions/<{ID}:session_id>/frames/<int:number>/<int:step>")
    def frame(session_id: int, number: int, step: int) -> Response:
        with study.database.read() as tx:
            session = listings.listed_session(tx, session_id)
            if (
                not session
                or session.batch_id is None
                or study.task_of_batch(tx, session.batch_id) != "clicks"
            ):
                abort(404)
            trials = {each.number: each for each in listings.listed_trials(tx, session_id)}
            replay = replay_of(study, tx, trials.get(number) or abort(404))
        if step >= len(replay.steps):
            abort(404)
        size = Size(replay.board.width_px, replay.board.height_px)
        picture = shown(replay.view_at(step).canvas, size, LONGEST_PX)
        return Response(encoded(picture, "jpeg"), mimetype="image/jpeg")
