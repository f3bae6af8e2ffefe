"""Lets a function from a picture and a text to a text take an exam, with what a person sees and reads."""

from PIL import Image, ImageDraw

from attention_mnist.core.errors import UserError
from attention_mnist.core.replies import GLIMPSE_COLOUR, converse, read_yes_or_no
from attention_mnist.core.sessions.task import State
from attention_mnist.core.settings.texts import filled, worded
from attention_mnist.core.stimuli.fonts import font_of
from attention_mnist.core.user_code import OwnCode
from attention_mnist.turing.folders import Pixels
from attention_mnist.turing.questions import Question, Step
from attention_mnist.turing.systems import Briefing, System
from attention_mnist.turing.taking.scenes import LONGEST_SIDE_PX, as_asked
from attention_mnist.turing.taking.views import shown

_ASKED, _KNOWN, _YARDSTICK = "#7fd4ff", "#cfd6e0", "#ff5fc4"
_DASH_PX = 6


class TalkingSystem(System):
    """Each call stands alone, so it repeats the instructions and the scene's truths so far."""

    def __init__(self, own: OwnCode) -> None:
        self._own, self._texts = own, worded({}, ["exam"])

    def prepare(self, briefing: Briefing) -> None:
        self._vocabulary = briefing.vocabulary

    def see(self, image: Pixels | None) -> None:
        if image is None:
            raise UserError(f"{self._own.name} needs the scenes' images. Name their folder with --images.")
        self._picture = Image.fromarray(image).convert("RGB")
        self._picture.thumbnail((LONGEST_SIDE_PX, LONGEST_SIDE_PX))
        self._history: list[Step] = []

    def answer(self, question: Question) -> bool:
        asked = as_asked("", [*self._history, Step(question, answer=False)], self._vocabulary)
        page = shown(asked, len(asked))
        return converse(self._own, _marked(self._picture, page), self._text(page), read_yes_or_no)

    def learn(self, question: Question, truth: bool) -> None:
        self._history.append(Step(question, truth))

    def _text(self, page: State) -> str:
        texts = self._texts
        steps = (
            f"{texts[f'exam_{key}_title']}\n{texts[f'exam_{key}']}" for key in ("region", "numbers", "truth")
        )
        earlier = [
            f"{self._where(step.question)}{step.question.text} "
            + texts["exam_yes" if step.answer else "exam_no"]
            for step in self._history
        ]
        paragraphs = [
            texts["exam_goal"],
            *steps,
            texts["exam_grid"] if page["shares"] else "",
            "\n".join([f"{texts['exam_history']}, each with its truth:", *earlier]) if earlier else "",
            "\n".join(filled(texts["exam_object"], each) for each in page["objects"]),
            f"{filled(texts['exam_question'], page)}: {page['text']}\nReply with Yes or with No.",
        ]
        return "\n\n".join(filter(None, paragraphs))

    def _where(self, question: Question) -> str:
        """A person remembers where an earlier frame was, but the picture has only the present one."""
        if question.region is None or question.region.area == 1:
            return ""
        left, top, right, bottom = (
            round(edge * side) for edge, side in zip(question.region, self._picture.size * 2, strict=True)
        )
        return f"(Region: x={left} to {right}, y={top} to {bottom}) "


def _marked(picture: Image.Image, page: State) -> Image.Image:
    """With the page's marks: the grid, the regions in which objects were found, the frame and the shares."""
    picture = picture.copy()
    draw, (right, bottom) = ImageDraw.Draw(picture, "RGBA"), (picture.width - 1, picture.height - 1)
    font = font_of(max(12, max(picture.size) // 50))

    def pixels(*edges: float) -> list[int]:
        return [round(edge * side) for edge, side in zip(edges, (right, bottom) * 2, strict=True)]

    for share in (tenth / 10 for tenth in range(10) if page["shares"]):
        for line in ((share, 0, share, 1), (0, share, 1, share)):
            draw.line(pixels(*line), "#80808080")
    if page["region"]:
        draw.rectangle(pixels(*page["region"]), outline=GLIMPSE_COLOUR, width=3)
    labels_end: dict[tuple[int, int], float] = {}  # regions may share a corner
    for each in page["objects"]:
        left, top, end, foot = pixels(*each["box"])
        colour, label = _ASKED if each["asked"] else _KNOWN, f"#{each['number']}"
        across = [
            (x, y, min(x + _DASH_PX, end), y) for x in range(left, end, 2 * _DASH_PX) for y in (top, foot)
        ]
        down = [
            (x, y, x, min(y + _DASH_PX, foot)) for y in range(top, foot, 2 * _DASH_PX) for x in (left, end)
        ]
        for dash in across + down:
            draw.line(dash, colour, 1 + each["asked"])
        place = (labels_end.get((left, top), left) + 3, top)
        draw.text(place, label, colour, font, stroke_width=1, stroke_fill="black")
        labels_end[left, top] = place[0] + font.getlength(label)
    for index, (measure, share) in enumerate(page["shares"]):
        corner = (page["region"] or next(each["box"] for each in page["objects"] if each["asked"]))[:2]
        x, y = (min(edge + 0.07 * index, 0.98) for edge in corner)
        from_x, from_y = (max(0, min(edge, 1 - share)) for edge in corner)
        bars = {"height": (x, from_y, x, from_y + share), "width": (from_x, y, from_x + share, y)}
        draw.line(pixels(*bars.get(measure, (0, share, 1, share))), _YARDSTICK, 3)
    return picture
