"""The names that no factor or link parameter may have, since its column lies beside these in exports."""

import re

ANSWER_PREFIXES = ("answer_", "text_answer_")
_NAMES = """
after_recognition answer answers area_revealed area_seen batch between_levels check_attempts chosen_at_s
classes clicked_at_s clicks col condition confidence consent_version correct description duration_s ended_at_s
episode episodes_done exact excluded_reason exclusion feedback fixed flag_explanations flags height_px
hidden_s hit image kind label left_from number offline_s order outcome participant pixel_ratio pointer
pointer_moves protocol provisional raw_classes raw_col raw_duration raw_row recruiter reloads retired row
rules samples_to_recognise score seconds_to_recognise session set set_id set_size set_version shown_height_px
shown_width_px software_version started_at_s status stimulus sure time_s time_to_choose_s time_to_click_s
trial trials_done trials_planned trusted usable viewed_s wait_s width_px x_px y_px
base_pay_cents currency design earned_cents stopped trials_finished
"""
TAKEN_NAMES = frozenset([*_NAMES.split(), "parameters"])

# In small letters and without punctuation: what recruiters, and other panels, put in a link about a person.
_IDENTIFYING = (
    "(prolific|mturk|sona|connect|session|study|worker|assignment|hit|project|participant|subject|respondent"
    "|student|user)?[pu]?id|(survey|completion)code|turksubmitto|ticket|token"
    "|(first|last|full|sur|user)?name|e?mail(address)?|studentnumber"
)


def require_column_name(name: str, what: str) -> None:
    if not re.fullmatch("[a-z][a-z0-9_]{0,39}", name):
        raise ValueError(
            f"{name!r} cannot name a column. Use up to 40 of a-z, 0-9 and _, starting with a letter."
        )
    if name in TAKEN_NAMES or name.startswith(ANSWER_PREFIXES):
        raise ValueError(f"exports already use the name {name!r}. Call the {what} 'which_{name}'.")


def identifies(name: str) -> bool:
    return bool(re.fullmatch(_IDENTIFYING, re.sub(r"[\W_]", "", name.lower())))
