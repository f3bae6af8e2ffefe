"""Uses a page through Selenium as a person does: by its words, with real clicks and keys."""

from selenium.common import ElementNotInteractableException, StaleElementReferenceException
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from support.glimpses import decoded

PATIENCE_S = 60  # a busy machine is no failure


class Visitor:
    def __init__(self, driver):
        self.driver = driver

    def until(self, condition, what):
        """Waits for a true value, through pages that are being replaced."""
        passing = (StaleElementReferenceException, ElementNotInteractableException)
        return WebDriverWait(self.driver, PATIENCE_S, 0.05, passing).until(lambda _: condition(), what)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, css):
        return self.until(lambda: self.driver.find_element(By.CSS_SELECTOR, css), f"no {css}")

    def texts(self, css):
        """The words of each such element that is shown."""
        return self.run(
            """return [...document.querySelectorAll(arguments[0])]
                .filter((each) => each.getClientRects().length).map((each) => each.innerText.trim())""",
            css,
        )

    def see(self, words, css="body"):
        self.until(lambda: any(words in text for text in self.texts(css)), f"no {words!r} in {css}")

    def press(self, words):
        """Clicks the button, link or label with exactly these words, once it is there."""
        path = f'//*[self::button or self::a or self::label or self::summary][normalize-space()="{words}"]'

        def click():
            self.driver.find_element(By.XPATH, path).click()
            return True

        self.until(click, f"cannot press {words!r}")

    def type(self, label, keys):
        path = f'//label[contains(., "{label}")]//*[self::input or self::textarea]'
        self.until(lambda: self.driver.find_element(By.XPATH, path), f"no {label!r}").send_keys(keys)

    def click_at(self, element, x_share, y_share):
        self.run("arguments[0].scrollIntoView({block: 'nearest'})", element)
        box = self.run("return arguments[0].getBoundingClientRect().toJSON()", element)
        actions = ActionChains(self.driver, duration=0)
        x, y = box["x"] + x_share * box["width"], box["y"] + y_share * box["height"]
        actions.w3c_actions.pointer_action.move_to_location(round(x), round(y)).click()
        actions.perform()

    def colours(self, css):
        """A canvas or an image with a data URL, as rows of RGB values."""
        return decoded(self.run("return arguments[0].src ?? arguments[0].toDataURL()", self.find(css)))

    def pixels(self, css):
        """The same as grey values."""
        colours = self.colours(css)
        assert (colours == colours[..., :1]).all()
        return colours[..., 0]

    def screenshot(self, element):
        """Cut from that of the window, since WebKit's screenshot of a canvas alone is black."""
        box = self.run("return arguments[0].getBoundingClientRect().toJSON()", element)
        top, bottom, left, right = (round(box[edge]) for edge in ("top", "bottom", "left", "right"))
        return decoded(self.driver.get_screenshot_as_png())[top:bottom, left:right]

    def all_images_load(self):
        loaded = "return [...document.images].every((image) => image.complete && image.naturalWidth > 0)"
        return self.until(lambda: self.run(loaded), "an image did not load")

    def fits_the_window(self):
        return self.run("return document.documentElement.scrollWidth <= innerWidth")
