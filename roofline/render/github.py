"""The annotations and step summary of `check` in GitHub Actions."""

from collections.abc import Iterator
from pathlib import Path

from roofline.budget.messages import explain_failure, format_subject
from roofline.budget.records import Checks
from roofline.io.escaping import escape_control_characters
from roofline.render.document import Heading
from roofline.render.markdown import render_markdown_blocks
from roofline.render.views.check import build_check_view

_MAX_SUMMARY_ERRORS = 20


def render_step_summary(checks: Checks) -> str:
    errors = [f"Error: {message}" for message in checks.errors[:_MAX_SUMMARY_ERRORS]]
    return render_markdown_blocks([Heading("roofline check", 3), *build_check_view(checks), *errors]) + "\n\n"


def render_annotations(checks: Checks, workspace: Path) -> Iterator[str]:
    """Yield an `::error` command for each failure and skipped input. Only files under `workspace` are linked."""
    for result in checks:
        if not result.passed:
            properties = f"title={_escape_property(format_subject(result))}"
            if (path := Path(result.path).resolve()).is_relative_to(workspace):
                properties = f"file={_escape_property(path.relative_to(workspace).as_posix())},{properties}"
            yield f"::error {properties}::{'%0A'.join(map(_escape_data, explain_failure(result, checks)))}"
    for message in checks.errors:
        yield f"::error title=roofline check::{_escape_data(message)}"


def _escape_data(text: str) -> str:
    return escape_control_characters(text).replace("%", "%25")


def _escape_property(text: str) -> str:
    return _escape_data(text).replace(":", "%3A").replace(",", "%2C")
