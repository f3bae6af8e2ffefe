"""Lets a function from a picture and a text to a text do trials, with what a participant sees and reads."""

from collections.abc import Mapping
from itertools import chain

import numpy as np
from PIL import Image, ImageFilter

from attention_mnist.core.clicking.instructions import outline_of, text_cases
from attention_mnist.core.replies import GLIMPSE_COLOUR, converse, is_final, read_classes, read_point
from attention_mnist.core.settings.texts import duration, filled, worded
from attention_mnist.core.task import Board, Cell, Rules, View, patch_side, revealed_mask
from attention_mnist.core.user_code import OwnCode


class TalkingObserver:
    """Each call stands alone, so it repeats the instructions and the model's own steps so far."""

    def __init__(self, own: OwnCode, board: Board, rules: Rules, own_texts: Mapping[str, str]) -> None:
        self._own, self._is_sure = own, False
        self._texts = worded(own_texts, text_cases(rules, [board]))
        self._instructions = instructions(rules, self._texts)

    def click(self, view: View) -> Cell:
        board, rules = view.board, view.rules
        if rules.first_glimpse == "fixed" and not view.clicks:
            return Cell(rules.first_row, rules.first_col)

        def read(reply: str) -> Cell:
            x_px, y_px = read_point(reply)
            return board.cell_at(x_px=x_px, y_px=y_px)

        request = (
            f"{self._texts['prompt_click']}\nReply with one position in pixels, as x, y. x runs from 0 at "
            f"the left to {board.width_px - 1}, and y from 0 at the top to {board.height_px - 1}."
        )
        return converse(self._own, picture_of(view), self._text(view, request), read)

    def choose(self, view: View) -> list[str]:
        classes, button = view.board.classes, self._texts["sure"]

        def read(reply: str) -> list[str]:
            self._is_sure, rest = is_final(reply, button)
            return read_classes(rest, classes)

        request = (
            f"{self._texts['classes_label']}: {', '.join(classes)}\n{self._texts['prompt_choose']}\n"
            "Reply with your choice alone. Separate several classes by commas."
        )
        if view.rules.ending == "when_sure":
            request += f' To press {button}, add the words "{button}".'
        return converse(self._own, picture_of(view), self._text(view, request), read)

    def is_sure(self, view: View) -> bool:
        return self._is_sure

    def _text(self, view: View, request: str) -> str:
        def count(episode: int) -> str:
            return filled(self._texts["episode_count"], {"episode": episode, "episodes": view.rules.episodes})

        steps, cell_px = [], view.board.cell_px
        for at, (row, col) in enumerate(view.clicks):
            chosen = "".join(f", and you chose {', '.join(each)}" for each in view.choices[at : at + 1])
            x_px, y_px = (each * cell_px + cell_px // 2 for each in (col, row))
            steps.append(f"{count(at + 1)} was at x={x_px}, y={y_px}{chosen}.")
        if len(view.clicks) == len(view.choices) or not view.rules.has_right_answer:
            request = f"{count(len(view.clicks) + 1)}\n{request}"
        return "\n\n".join(filter(None, [self._instructions, "\n".join(steps), request]))


def instructions(rules: Rules, texts: Mapping[str, str]) -> str:
    """The participants' page of instructions, without its drawings, its table of points and the pay."""
    outline = outline_of(rules)
    paragraphs = [
        texts["instructions_goal"],
        *(
            f"{texts[keys[0] + '_title']}\n{' '.join(texts[key] for key in keys)}"
            for keys in outline["steps"]
        ),
        " ".join(texts[key] for key in chain(outline["notes"], outline["scoring"])),
    ]
    values = vars(rules) | {
        "cost": rules.extra_class_cost,
        "time_limit": duration(rules.time_limit_s, texts),
        "viewing_time": duration(rules.viewing_s, texts),
    }
    return filled("\n\n".join(paragraphs), values)


def picture_of(view: View) -> Image.Image:
    """The canvas at its size on the page, with the glimpses outlined as they are there."""
    board, rules = view.board, view.rules
    size, outlined = (board.width_px, board.height_px), view.revealed
    if board.is_picture:
        side = patch_side(rules, board)
        outlined = revealed_mask(
            view.clicks[-1:], side, rows=board.rows, cols=board.cols, shape=rules.aperture
        )
    picture = Image.fromarray(view.canvas).resize(size, Image.Resampling.NEAREST).convert("RGB")
    inside = Image.fromarray(outlined * np.uint8(255)).resize(size, Image.Resampling.NEAREST)
    edge = np.asarray(inside.filter(ImageFilter.MaxFilter(3))) != np.asarray(inside)
    picture.paste(GLIMPSE_COLOUR, mask=Image.fromarray(edge))
    return picture
