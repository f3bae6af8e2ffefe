"""The names that no factor may have, since its column lies beside these in exports."""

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
TAKEN_NAMES = frozenset(_NAMES.split())
