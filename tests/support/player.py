"""Acts as a participant in Chromium.

player = Player(page).open(url)   # or Player(frame), for a page inside a frame
player.play_trial("3")            # one trial of a quick pilot
player.play_session()             # or everything from here to the last page
"""

from attention_mnist.core.sessions.expiry import end_expired
from support.glimpses import decoded
from support.studies import pass_time


def let_pass(study, seconds):
    """The participant does nothing for so long, while the server keeps up."""
    pass_time(study, seconds)
    end_expired(study)


class Player:
    def __init__(self, view):
        self.view = view  # a Page or a Frame
        self.page = getattr(view, "page", view)
        self.canvas = view.locator(".task canvas")

    def open(self, url):
        self.view.goto(url)
        return self.wait()

    def reload(self):
        self.page.reload()
        return self.wait()

    def wait(self, stage=None):
        """Waits for a page to be drawn: any, or that of one stage."""
        self.view.wait_for_selector(f"main[data-stage={stage}]" if stage else "main[data-stage]")
        return self

    def wait_for_step(self, step, episode=None):
        self.view.wait_for_selector(
            f".task[data-step={step}]" + (f'[data-episode="{episode}"]' if episode else "")
        )

    @property
    def stage(self):
        return self.view.get_attribute("main", "data-stage")

    @property
    def position(self):
        """The trial's number, the episode and the step that is due."""
        data = self.view.eval_on_selector(".task", "task => ({...task.dataset})")
        return int(data["trial"]), int(data["episode"]), data["step"]

    @property
    def classes(self):
        return self.view.locator(".classes button").all_text_contents()

    @property
    def selected(self):
        return self.view.locator(".classes [aria-pressed=true]").all_text_contents()

    @property
    def code(self):
        return self.view.input_value("#code")

    def colours(self):
        """The canvas of a trial or its review, as rows of RGB values."""
        return decoded(self.view.eval_on_selector(".picture canvas", "canvas => canvas.toDataURL()"))

    def pixels(self):
        """The same as grey values."""
        colours = self.colours()
        assert (colours == colours[..., :1]).all()
        return colours[..., 0]

    def button(self, action):
        """A button by its key in texts.toml."""
        return self.view.locator(f"[data-action={action}]")

    def press(self, action):
        """Presses a button that leads to another page, and waits for that page."""
        self.page.bring_to_front()  # a tab behind another draws about once a second
        before = self.view.query_selector("main > :first-child")
        self.button(action).click()
        before.wait_for_element_state("hidden")

    def on_screen(self, x_px, y_px):
        """Where a point of the unscaled canvas lies in the window."""
        width, height = self.canvas.evaluate(
            "canvas => (canvas.scrollIntoView({block: 'nearest'}), [canvas.width, canvas.height])"
        )
        box = self.canvas.bounding_box()
        return box["x"] + x_px * box["width"] / width, box["y"] + y_px * box["height"] / height

    def click(self, x_px, y_px, *, touch=False):
        self.wait_for_step("click")
        point, episode = self.on_screen(x_px, y_px), self.position[1]
        (self.page.touchscreen.tap if touch else self.page.mouse.click)(*point)
        # Without classes, the next episode follows at once.
        self.view.wait_for_selector(f'.task:is([data-step=choose], :not([data-episode="{episode}"]))')

    def select(self, *classes):
        """Leaves exactly these classes selected."""
        for name in sorted(set(classes) ^ set(self.selected)):
            self.view.locator(".classes button").nth(self.classes.index(name)).click()

    def next(self):
        self.button("next").click()
        self.view.wait_for_selector(".task[data-step=click], main[data-stage]:not(:has(.task))")

    def choose(self, *classes):
        self.select(*classes)
        self.next()

    def play_trial(self, *classes):
        """Plays the rest of this trial with one choice throughout, by default the first class."""
        width, height = self.canvas.evaluate("canvas => [canvas.width, canvas.height]")
        classes = classes or self.classes[:1]
        while self.stage in ("practice", "trial"):
            _, episode, step = self.position
            if step == "click":
                self.click(width * (0.3 + 0.2 * (episode % 3)), height * (0.2 + 0.2 * (episode % 4)))
            self.choose(*classes)

    def consent(self):
        self.view.check("[name=adult]")
        self.press("consent_agree")

    def advance(self):
        """Moves on from the instructions, a rest or the debrief."""
        self.press(self.view.get_attribute("main .primary", "data-action"))

    def answer_check(self, answers=(1, 2)):
        """`answers` are the options' positions; the default ones pass the default check."""
        for index, answer in enumerate(answers):
            self.view.check(f'[name=q{index}][value="{answer}"]')
        self.press("check_submit")

    def leave(self, *, withdraw=False):
        self.button("leave").click()
        self.press("leave_withdraw" if withdraw else "leave_stop")

    def step(self):
        """Does whatever this page asks."""
        steps = {
            "consent": self.consent,
            "instructions": self.advance,
            "practice": self.play_trial,
            "trial": self.play_trial,
            "rest": self.advance,
            "check": self.answer_check,
            "questionnaire": lambda: self.press("questionnaire_submit"),
            "debrief": self.advance,
        }
        stage = self.stage
        assert stage in steps, f"stuck at {stage}: {self.view.inner_text('main')}"
        steps[stage]()

    def play_session(self, until="done"):
        while self.stage != until:
            self.step()
        return self
