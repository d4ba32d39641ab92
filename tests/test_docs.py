"""Tests of the documentation's examples and links.

Each page's examples run in order in a copy of docs/examples: `python` blocks, and the lines of `sh` blocks that start
with `roofline`. A block with a title is written to the file of that name.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CODE_BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def extract_examples(page):
    """Yield the language, the file name (empty for code to run) and the text of each example in `page`."""
    for language, file_name, text in CODE_BLOCK.findall(page.read_text()):
        if file_name or language == "python":
            yield language, file_name, text
        elif language == "sh":
            lines = text.replace("\\\n", " ").splitlines()
            yield from (("sh", "", line) for line in lines if line.startswith("roofline"))


@pytest.mark.parametrize("page", [page for page in PAGES if any(extract_examples(page))], ids=lambda page: page.name)
def test_examples_exit_with_documented_status(page, cli, tmp_path, monkeypatch):
    if re.search(r"^(import|from) torch", page.read_text(), re.MULTILINE):
        pytest.importorskip("torch", reason="requires the torch extra")
    shutil.copytree(ROOT / "docs" / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {}
    for language, file_name, text in extract_examples(page):
        if file_name:
            Path(file_name).parent.mkdir(parents=True, exist_ok=True)
            Path(file_name).write_text(text)
        elif language == "python":
            exec(text, namespace)
        else:
            result = cli(*shlex.split(text, comments=True)[1:])
            expected_status = int(text.partition("# exits ")[2][:1] or 0)
            assert result.status == expected_status, f"{text}\n{result.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", CODE_BLOCK.sub("", page.read_text())):
        target_path = page.parent / target if target else page
        assert target_path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", target_path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]
