"""An ordinary `roofline report`, and a screenshot of its first chart for the README."""

import shutil
from pathlib import Path

import roofline
from roofline.io.files import replace_file

_MODELS = (
    *("rtmpose-t", "rtmpose-s", "rtmpose-m", "rtmpose-l", "hrnet-w32", "simplebaseline-res50", "litehrnet-18"),
    *("rtmo-t", "rtmo-s", "rtmo-m", "rtmo-l", "yolo11n-pose", "yolo11s-pose", "yolo11m-pose", "higherhrnet-w32"),
)


def write_page(page_path: Path) -> None:
    roofline.write_report(_MODELS, "xavier_nx", page_path, title="A pose model for a drone", min_fps=30, people=3)


def write_screenshot(page_path: Path, screenshot_path: Path) -> None:
    """Capture `page_path` from its title to the end of its first chart."""
    if not (chromium := shutil.which("chromium")):
        raise SystemExit(f"{screenshot_path} is not rebuilt: there is no `chromium` on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1000, "height": 800}, device_scale_factor=1.5)
        page.goto(page_path.resolve().as_uri())
        bottom = page.locator("figure svg").first.evaluate("chart => chart.getBoundingClientRect().bottom")
        screenshot = page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": 1000, "height": bottom})
    replace_file(screenshot_path, screenshot)
