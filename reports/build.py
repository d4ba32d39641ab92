"""Rebuild every report in this directory from the catalogue and the current latency model.

    python reports/build.py [OUTPUT_DIRECTORY]

The screenshot needs Playwright and Chromium. Without Chromium the rest is still built, and the exit status is 1.
"""

import sys
from pathlib import Path

from studies import ead_yolo, example, survey

from roofline.render.report.writer import write_document


def main() -> None:
    output_directory = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for name, study in (("survey", survey), ("ead-yolo", ead_yolo)):
        print(*write_document(study.build_document(), output_directory / f"{name}.md", include_png=False), sep="\n")
    page_path, screenshot_path = output_directory / "example.html", output_directory / "example.png"
    example.write_page(page_path)
    print(page_path)
    example.write_screenshot(page_path, screenshot_path)
    print(screenshot_path)


if __name__ == "__main__":
    main()
