"""The study as Prolific is told it."""

import html
import math
from typing import Any

from attention_mnist.core.recruiting.batches import Batch, list_batches
from attention_mnist.core.study import Study
from attention_mnist.prolific.marks import new_mark, with_mark

_PARAMETERS = "&".join(f"{name}={{{{%{name}%}}}}" for name in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID"))
_RETURN_REASON = "You did not finish. Once this is returned, we pay what our last page showed, as a bonus."


def label(study: Study) -> str:
    return f"attention-mnist {study.id} batch"


def internal_name(study: Study, batch: Batch) -> str:
    return f"{label(study)} {batch.id} {batch.link_code[:8]}"


def listing(study: Study, batch: Batch) -> dict[str, Any]:
    settings, details = study.settings, batch.details
    return {
        "name": settings.title,
        "internal_name": with_mark(internal_name(study, batch), new_mark(0)),
        "description": f"<p>{html.escape(settings.prolific.description, quote=False)}</p>",
        "project": details["project_id"],
        "external_study_url": f"{details['public_url']}{batch.path}?{_PARAMETERS}",
        "prolific_id_option": "url_parameters",
        "reward": batch.terms.base_pay_cents,
        "total_available_places": batch.places,
        "estimated_completion_time": math.ceil(settings.session.estimated_minutes),
        "maximum_allowed_time": details["allowed_s"] // 60,
        "device_compatibility": settings.prolific.devices,
        "study_labels": settings.prolific.labels,
        "filters": _filters(study, batch),
        # Everyone gets the same codes, so neither approves anything by itself.
        "completion_codes": [
            {
                "code": details["finished_code"],
                "code_type": "COMPLETED",
                "actions": [{"action": "MANUALLY_REVIEW"}],
            },
            {
                "code": details["stopped_code"],
                "code_type": "OTHER",
                "actions": [{"action": "REQUEST_RETURN", "return_reason": _RETURN_REASON}],
            },
        ],
    }


def _filters(study: Study, batch: Batch) -> list[dict[str, Any]]:
    filters: dict[str, Any] = dict(study.settings.prolific.filters)
    if not study.settings.session.allow_repeats and (earlier := _earlier_studies(study, batch)):
        filters["previous_studies_blocklist"] = [*filters.get("previous_studies_blocklist", []), *earlier]
    return [
        {"filter_id": name, "selected_range" if isinstance(chosen, dict) else "selected_values": chosen}
        for name, chosen in filters.items()
    ]


def _earlier_studies(study: Study, batch: Batch) -> list[str]:
    with study.database.read() as tx:
        others = [other.details for other in list_batches(tx, batch.kind) if other.id != batch.id]
    same_place = [each for each in others if each.get("workspace_id") == batch.details["workspace_id"]]
    return [each["study_id"] for each in same_place if each.get("published")]
