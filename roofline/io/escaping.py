"""Escaping of untrusted text for terminals, spreadsheets and Markdown."""

import re

# Terminals interpret control characters, and bidirectional overrides reorder the displayed text.
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^[#=+]|:(?=//)|(?<=www)\.|@")


def escape_control_characters(text: str) -> str:
    """Replace the control characters in `text`, including newlines, with backslash escapes."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def escape_markdown(text: str) -> str:
    """Escape `text` so that it renders literally in a Markdown paragraph or table cell."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", escape_control_characters(text))


def escape_spreadsheet(text: str) -> str:
    """Escape `text` so that a spreadsheet does not evaluate it as a formula."""
    text = escape_control_characters(text)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
