"""Who may accept a HIT."""

import operator
from dataclasses import dataclass, field
from typing import Any

from attention_mnist.simulation.marketplaces.mturk.checks import invalid
from attention_mnist.simulation.marketplaces.mturk.records import MASTERS, RequestError

PERCENT_APPROVED = "000000000000000000L0"
HITS_APPROVED = "00000000000000000040"
LOCALE = "00000000000000000071"
_SYSTEM = (PERCENT_APPROVED, HITS_APPROVED, LOCALE, "00000000000000000060", *MASTERS)
_ORDERINGS = {
    "LessThan": operator.lt,
    "LessThanOrEqualTo": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanOrEqualTo": operator.ge,
}


@dataclass
class Qualifications:
    types: dict[str, dict[str, Any]] = field(default_factory=dict)
    searchable: list[str] = field(default_factory=list)
    scores: dict[tuple[str, str], int | str] = field(default_factory=dict)  # by type and worker

    def own_type(self, type_id: str) -> dict[str, Any]:
        if type_id not in self.types:
            raise RequestError(
                "QualificationTypeDoesNotExist", f"QualificationType {type_id} does not exist."
            )
        return self.types[type_id]

    def check(self, requirement: dict[str, Any]) -> None:
        type_id, comparator = requirement["QualificationTypeId"], requirement["Comparator"]
        if type_id not in _SYSTEM:
            self.own_type(type_id)
        count = len(_values(requirement))
        fits = {"Exists": count == 0, "DoesNotExist": count == 0, "In": count > 0, "NotIn": count > 0}
        wrong_kind = requirement.get("IntegerValues" if type_id == LOCALE else "LocaleValues")
        wrong_for_locale = type_id == LOCALE and comparator not in ("EqualTo", "NotEqualTo", "In", "NotIn")
        if not fits.get(comparator, count == 1) or wrong_kind or wrong_for_locale:
            raise invalid("QualificationRequirements", f"{comparator} does not go with these values")

    def is_met(self, requirement: dict[str, Any], worker_id: str) -> bool:
        type_id, comparator = requirement["QualificationTypeId"], requirement["Comparator"]
        score = self.scores.get((type_id, worker_id))
        if score is None:
            # A worker of whom nothing was said is the kind that the researcher asks for.
            return type_id in _SYSTEM or comparator == "DoesNotExist"
        if comparator in ("Exists", "DoesNotExist"):
            return bool(comparator == "Exists")
        if comparator in _ORDERINGS:
            return bool(_ORDERINGS[comparator](score, _values(requirement)[0]))
        return (score in _values(requirement)) == (comparator in ("EqualTo", "In"))


def _values(requirement: dict[str, Any]) -> list[Any]:
    countries = [locale["Country"] for locale in requirement.get("LocaleValues", [])]
    return [*requirement.get("IntegerValues", []), *countries]
