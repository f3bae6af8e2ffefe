"""What MTurk demands of a request. botocore itself lets bad patterns and long strings through."""

import re
from functools import cache
from typing import Any
from xml.etree import ElementTree

from botocore.loaders import Loader

from attention_mnist.simulation.marketplaces.clock import DAY_S
from attention_mnist.simulation.marketplaces.marketplace import is_secure
from attention_mnist.simulation.marketplaces.mturk.records import SCHEMAS, Question, RequestError

_TYPES: dict[str, tuple[type, ...]] = {
    "structure": (dict,),
    "list": (list,),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "long": (int,),
    "timestamp": (int, float),
}
# Limits that only the documentation states: a number's value, or else a length.
_LIMITS = {
    "Title": (1, 128),
    "Description": (1, 2000),
    "Keywords": (0, 1000),
    "RequesterAnnotation": (0, 255),
    "LifetimeInSeconds": (30, 365 * DAY_S),
    "AssignmentDurationInSeconds": (30, 365 * DAY_S),
    "AutoApprovalDelayInSeconds": (0, 30 * DAY_S),
    "MaxAssignments": (1, 10**9),
    "NumberOfAdditionalAssignments": (1, 10**9),
    "QualificationRequirements": (0, 10),
    "IntegerValues": (0, 15),
    "LocaleValues": (0, 30),
    "RequesterFeedback": (0, 1024),
    "Reason": (1, 4096),
    "Subject": (1, 200),
    "MessageText": (1, 4096),
    "WorkerIds": (1, 100),
}
_EXTERNAL_QUESTION = [
    f"{{{SCHEMAS}/2006-07-14/ExternalQuestion.xsd}}{tag}"
    for tag in ("ExternalQuestion", "ExternalURL", "FrameHeight")
]
_HTML_QUESTION = [
    f"{{{SCHEMAS}/2011-11-11/HTMLQuestion.xsd}}{tag}"
    for tag in ("HTMLQuestion", "HTMLContent", "FrameHeight")
]
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


@cache
def service_model() -> Any:
    return Loader().load_service_model("mturk", "service-2")


def invalid(name: str, why: str) -> RequestError:
    return RequestError("InvalidParameterValue", f"The value of {name} is not valid: {why}.")


def check_request(operation: str, body: Any) -> None:
    _check(service_model()["operations"][operation]["input"]["shape"], body, operation)


def _check(shape_name: str, value: Any, name: str) -> None:
    shape = service_model()["shapes"][shape_name]
    if type(value) not in _TYPES[shape["type"]]:
        raise invalid(name, f"it must be a {shape['type']}")
    size = len(value) if isinstance(value, str | list | dict) else value
    least, most = _LIMITS.get(name) or (shape.get("min", size), shape.get("max", size))
    if not least <= size <= most:
        raise invalid(name, "it is too small or too large")
    if isinstance(value, dict):
        for member in set(shape.get("required", ())) - value.keys():
            raise invalid(member, "it is required")
        for member, inner in value.items():
            if member not in shape["members"]:
                raise invalid(member, "there is no such parameter")
            _check(shape["members"][member]["shape"], inner, member)
    elif isinstance(value, list):
        for item in value:
            _check(shape["member"]["shape"], item, f"an item of {name}")
    elif isinstance(value, str):
        fits = "pattern" not in shape or re.fullmatch(shape["pattern"], value)
        if not fits or value not in shape.get("enum", [value]) or _CONTROL_CHARACTERS.search(value):
            raise invalid(name, "it does not have the required form")


def read_question(xml: str) -> Question:
    if len(xml.encode()) > 65_535:
        raise invalid("Question", "it is too long")
    try:
        root = ElementTree.fromstring(xml)
    except ElementTree.ParseError as error:
        raise RequestError(
            "XMLParseError", f"There was an error parsing the XML question: {error}"
        ) from error
    tags = [element.tag for element in root.iter()]
    if tags not in (_EXTERNAL_QUESTION, _HTML_QUESTION) or not (root[1].text or "").strip().isdecimal():
        raise RequestError("XMLParseError", "The question follows neither ExternalQuestion nor HTMLQuestion.")
    content, height_px = ((element.text or "").strip() for element in root)
    if tags == _HTML_QUESTION:
        return Question(int(height_px), html=content)
    if not is_secure(content):
        raise invalid("ExternalURL", "it must use https")
    return Question(int(height_px), url=content)
