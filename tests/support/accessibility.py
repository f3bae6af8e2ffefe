"""axe-core on a page in a phone's window."""

from importlib.resources import files

from support.scenes import PHONE

AXE = (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")
SMALL_WINDOW = PHONE | {"device_scale_factor": 1}


def audit(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE)
    violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(result => result.violations)")
    assert [(each["id"], each["impact"], each["nodes"][0]["html"]) for each in violations] == []
    assert page.evaluate("document.documentElement.scrollWidth") == 360
