"""Whose the data is and on what terms it may be used. Empty text means that nobody has said."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from attention_mnist.analysis.sets import SetInfo
from attention_mnist.core.stimuli.datasets import known_licence

if TYPE_CHECKING:
    from attention_mnist.core.settings.model import Settings

_COMMONS = "https://creativecommons.org"
_BY = re.compile(r"cc-(by(?:-nc)?(?:-sa|-nd)?)-([34]\.0)")


@dataclass(frozen=True)
class SetTerms:
    licence: str = ""
    credit: str = ""


@dataclass(frozen=True)
class Publication:
    authors: tuple[str, ...] = ()
    licence: str = ""  # of the responses; the images have their own
    citation: str = ""
    url: str = ""
    version: str = ""
    ethics_reference: str = ""
    sets: dict[str, SetTerms] = field(default_factory=dict)

    @classmethod
    def of(cls, settings: "Settings", sets: Mapping[str, SetInfo]) -> Self:
        stated = settings.publishing
        # A set that was rebuilt with other images has a longer name in the tables than in study.toml.
        own_names = {name: info.stimulus_set.name for name, info in sets.items() if info.stimulus_set}
        return cls(
            authors=tuple(filter(None, map(_filled_in, stated.authors))),
            licence=_filled_in(stated.licence),
            citation=_filled_in(stated.citation),
            url=_filled_in(stated.url),
            version=_filled_in(stated.version),
            ethics_reference=_filled_in(settings.ethics_reference),
            sets={
                name: SetTerms(
                    _filled_in(stated.stimulus_licences.get(name) or stated.stimulus_licences.get(own, "")),
                    _filled_in(stated.stimulus_credits.get(name) or stated.stimulus_credits.get(own, "")),
                )
                for name, own in own_names.items()
            },
        )

    def covering(self, sets: Mapping[str, SetInfo]) -> Self:
        """With terms for exactly these sets: those stated, and what the sets' own files say."""
        return replace(
            self,
            sets={name: _completed(self.sets.get(name, SetTerms()), info) for name, info in sets.items()},
        )

    def unstated(self) -> list[str]:
        """What a published data set should have and this lacks, by its name in study.toml."""
        wanted = {name: getattr(self, name) for name in ("authors", "licence", "citation")}
        wanted |= {f"stimulus_licences.{name}": terms.licence for name, terms in self.sets.items()}
        return [name for name, value in wanted.items() if not value]


def commons_licence(licence: str) -> tuple[str, str] | None:
    """The short name and the address of a Creative Commons licence, written as CC-BY-4.0 or CC BY 4.0."""
    name = "-".join(licence.lower().split())
    if name in ("cc0", "cc0-1.0"):
        return "cc0-1.0", f"{_COMMONS}/publicdomain/zero/1.0/"
    found = _BY.fullmatch(name)
    return (name, f"{_COMMONS}/licenses/{found[1]}/{found[2]}/") if found else None


def _filled_in(text: str) -> str:
    return "" if re.search(r"\[\[.*\]\]", text, re.DOTALL) else text.strip()


def _completed(stated: SetTerms, info: SetInfo) -> SetTerms:
    own = dict.fromkeys(version.provenance.credit for version in info.versions.values())
    credit = " ".join([*(each for each in own if each not in stated.credit), stated.credit]).strip()
    return SetTerms(stated.licence or known_licence(credit), credit)
