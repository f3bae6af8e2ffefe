"""What a HIT shows, and who may take it."""

from typing import Any
from xml.sax.saxutils import escape, quoteattr

from attention_mnist.core.settings.recruiting import MturkSettings

_SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
LOCALE, PERCENT_APPROVED, HITS_APPROVED = (
    "00000000000000000071",
    "000000000000000000L0",
    "00000000000000000040",
)


def external_question(url: str) -> str:
    return (
        f'<ExternalQuestion xmlns="{_SCHEMAS}/2006-07-14/ExternalQuestion.xsd">'
        f"<ExternalURL>{escape(url)}</ExternalURL><FrameHeight>0</FrameHeight></ExternalQuestion>"
    )


def compensation_question(site_url: str, reason: str) -> str:
    """A page with one button, which needs no server of ours."""
    page = (
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>Compensation</title>'
        f"<p>{escape(reason)}</p>"
        f'<form method="post" action={quoteattr(f"{site_url}/mturk/externalSubmit")}>'
        '<input type="hidden" name="assignmentId" id="assignment">'
        '<input type="hidden" name="compensation" value="accepted"><button>Submit to be paid</button></form>'
        '<script>document.getElementById("assignment").value ='
        ' new URLSearchParams(location.search).get("assignmentId")</script></html>'
    )
    return (
        f'<HTMLQuestion xmlns="{_SCHEMAS}/2011-11-11/HTMLQuestion.xsd">'
        f"<HTMLContent><![CDATA[{page}]]></HTMLContent><FrameHeight>0</FrameHeight></HTMLQuestion>"
    )


def requirement(type_id: str, comparator: str, **values: Any) -> dict[str, Any]:
    return {
        "QualificationTypeId": type_id,
        "Comparator": comparator,
        "ActionsGuarded": "DiscoverPreviewAndAccept",
        **values,
    }


def requirements(settings: MturkSettings, took_part: str | None) -> list[dict[str, Any]]:
    wanted = []
    if settings.countries:
        wanted.append(
            requirement(LOCALE, "In", LocaleValues=[{"Country": code} for code in settings.countries])
        )
    least = {PERCENT_APPROVED: settings.min_approval_percent, HITS_APPROVED: settings.min_approved_hits}
    wanted += [
        requirement(type_id, "GreaterThanOrEqualTo", IntegerValues=[value])
        for type_id, value in least.items()
        if value
    ]
    excluded = dict.fromkeys(filter(None, [took_part, *settings.exclude_qualifications]))
    return wanted + [requirement(type_id, "DoesNotExist") for type_id in excluded]
