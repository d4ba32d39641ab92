"""JUnit XML output: a test case for each model and device, and an error for each skipped input."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from roofline.budget.messages import explain_failure, format_subject, list_failures
from roofline.budget.records import Checks
from roofline.errors import InputError
from roofline.io.escaping import escape_control_characters  # XML cannot contain control characters
from roofline.io.files import replace_file
from roofline.io.outputs import remove_passing_junit
from roofline.projection.messages import format_scope, format_setup


def validate_junit_path(path: Path) -> None:
    """Remove an earlier run's passing report, which would outlive an error, and refuse to replace a non-XML file."""
    remove_passing_junit(path)
    if path.exists() and path.suffix.lower() != ".xml":
        raise InputError(f"--junit: {path} already exists and is not an .xml file. Specify another path.")


def write_junit(checks: Checks, path: Path) -> None:
    validate_junit_path(path)
    error_count, failure_count = len(checks.errors), sum(not result.passed for result in checks)
    counts = {"tests": str(len(checks) + error_count), "failures": str(failure_count), "errors": str(error_count)}
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name="roofline check")
    for result in checks:
        name = escape_control_characters(format_subject(result))
        test_case = SubElement(suite, "testcase", classname="roofline", name=name)
        if not result.passed:
            failure = SubElement(test_case, "failure", message=escape_control_characters(list_failures(result)[0]))
            failure.text = "\n".join(map(escape_control_characters, explain_failure(result, checks)))
        lines = [format_setup(result), format_scope(result)]
        lines += [outcome.message for outcome in result.outcomes if outcome.passed]
        SubElement(test_case, "system-out").text = "\n".join(map(escape_control_characters, lines))
    for number, message in enumerate(checks.errors, 1):
        test_case = SubElement(suite, "testcase", classname="roofline", name=f"bad input {number}")
        SubElement(test_case, "error", message=escape_control_characters(message))
    indent(root)
    replace_file(path, tostring(root, encoding="utf-8", xml_declaration=True) + b"\n")
