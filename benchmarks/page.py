"""Times the task page in Chromium, on digits and on photographs, and weighs its first load."""

import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from attention_mnist.core.study import Study
from benchmarks.serving.photographs import make_study

TRIALS = 5
SLOW_NETWORK = {"offline": False, "latency": 150, "downloadThroughput": 200_000, "uploadThroughput": 94_000}
LINES = (("loopback", False), ("150 ms and 1.6 Mbit/s", True))

# The page draws, and sets data-episode, in a frame's callback. A message posted from there is delivered once
# that frame is painted.
PROBE = """
window.delays = {load: [], click: [], next: []};
let pending = {name: "load", at: 0};
addEventListener("pointerdown", (event) => {
    if (event.target.matches("canvas")) pending = {name: "click", at: event.timeStamp};
}, true);
addEventListener("keydown", (event) => {
    if (event.key === "Enter") pending = {name: "next", at: event.timeStamp};
}, true);
new MutationObserver(() => {
    if (!pending) return;
    const {name, at} = pending, channel = new MessageChannel();
    pending = null;
    channel.port1.onmessage = () => delays[name].push(performance.now() - at);
    channel.port2.postMessage(null);
}).observe(document, {subtree: true, attributeFilter: ["data-episode"]});
"""
TRANSFERRED = "performance.getEntries().reduce((bytes, entry) => bytes + (entry.transferSize ?? 0), 0)"


@contextmanager
def pilot_url(create: Callable[[Path], Path]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        study = create(Path(scratch) / "study")
        command = [
            sys.executable,
            "-m",
            "attention_mnist.cli",
            "pilot",
            str(study),
            "--no-browser",
            "--port=0",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                yield next(
                    found[0] for line in server.stdout if (found := re.search(r"http://\S+/join/\w+", line))
                )
            finally:
                server.send_signal(signal.SIGINT)
                server.communicate()


def first_load(browser: Browser, url: str, *, slow: bool = False) -> Page:
    page = browser.new_page()
    if slow:
        network = page.context.new_cdp_session(page)
        network.send("Network.enable")
        network.send("Network.emulateNetworkConditions", SLOW_NETWORK)
    page.add_init_script(PROBE)
    page.goto(url)
    page.wait_for_selector("[data-step=click]")
    page.wait_for_timeout(200)
    return page


def play_trial(page: Page) -> None:
    box = page.locator(".task canvas").bounding_box()
    assert box
    for episode in range(12):
        page.wait_for_selector("[data-step=click]")
        page.mouse.move(box["x"] + 30 + 18 * episode, box["y"] + 125)
        page.wait_for_timeout(100 + 3 * episode)  # so that clicks fall anywhere within a frame
        page.mouse.down()
        page.mouse.up()
        page.wait_for_timeout(100)  # the driver keeps quiet while the page is timed
        page.wait_for_selector("[data-step=choose]")
        if episode == 0:
            page.keyboard.press("3")
        page.keyboard.press("Enter")
        page.wait_for_timeout(100)
    page.click("[data-action=next_trial]")


def look_around(page: Page) -> list[float]:
    box = page.locator(".task canvas").bounding_box()
    assert box
    for click in range(60):
        page.mouse.move(box["x"] + 30 + 9 * click, box["y"] + 40 + 6 * click)
        page.wait_for_timeout(20 + click % 17)
        page.mouse.down()
        page.mouse.up()
        page.wait_for_timeout(100)
        while page.evaluate("delays.click.length") == click:
            page.wait_for_timeout(200)
    return page.evaluate("delays.click")


def print_row(title: str, values: list[float]) -> None:
    worst = statistics.quantiles(values, n=20, method="inclusive")[-1]
    print(f"| {title} | {statistics.median(values):.0f} | {worst:.0f} | {len(values)} |", flush=True)


def main() -> None:
    print("| Measure | Median | 95th percentile | Samples |\n|---|---|---|---|")
    with pilot_url(Study.create) as url, sync_playwright() as playwright:
        on_path = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=on_path, args=["--disable-gpu"])
        page = first_load(browser, url)
        transferred_kb = page.evaluate(TRANSFERRED) / 1000
        for _ in range(TRIALS):
            play_trial(page)
        delays = page.evaluate("delays")
        print_row("Click to painted patch, ms", delays["click"])
        print_row("Next to painted background, ms", delays["next"])
        for title, slow in LINES:
            loads = [first_load(browser, url, slow=slow).evaluate("delays.load[0]") for _ in range(5)]
            print_row(f"Link to first image on {title}, empty cache, ms", loads)
        print(f"| First load with headers, kB | {transferred_kb:.1f} | | 1 |")
        with pilot_url(lambda folder: make_study(folder, 4, viewing_s=300)) as photographs:
            for title, slow in LINES:
                delays_ms = look_around(first_load(browser, photographs, slow=slow))
                print_row(f"Click to painted glimpse of a photograph on {title}, ms", delays_ms)
        browser.close()


if __name__ == "__main__":
    main()
