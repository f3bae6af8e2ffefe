"""The columns of an exam study's own tables."""

from attention_mnist.analysis.columns import Column

_QUESTION = (
    Column("scene", "text", "The scene's name in the exam."),
    Column("position", "key", "The question's place in its scene, from 1."),
    Column("kind", "text", "existence, uniqueness, attribute or relation."),
    Column("question", "text", "The question's words."),
    Column("answer", "flag", "1 if the answer was yes."),
    Column("truth", "flag", "1 if the true answer is yes."),
    Column("duration_s", "number", "Seconds to answer, if known."),
    Column("blind_answer", "flag", "1 if the blind guesser says yes."),
    Column("scene_version", "text", "Changes with the scene's questions and truths."),
)

ANSWERS = (
    Column("participant", "text", "The person's random pseudonym."),
    *_QUESTION,
    Column("trial", "key", "Identifies one person's go at one scene."),
    Column("session_kind", "text", "pilot, simulated, rehearsal or live. Only live is study data."),
    Column("usable", "flag", "1 if the session is neither excluded nor provisional."),
)

SYSTEM_ANSWERS = (Column("system", "text", "The system, as `turing run` was given it."), *_QUESTION)

TASK_TABLES = {"answers": ANSWERS, "system_answers": SYSTEM_ANSWERS}
