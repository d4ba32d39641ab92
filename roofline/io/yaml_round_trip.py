"""Editing a YAML file while preserving its comments, key order, quotes, anchors, BOM and line endings."""

import io
import re
from typing import Any

from ruamel.yaml import YAML, tokens
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark


class YamlDocument:
    """An editable mapping, `root`. Pass `text` only after `read_yaml` has checked the limits on its file."""

    def __init__(self, text: str = "") -> None:
        self._bom = "\ufeff" if text.startswith("\ufeff") else ""
        self._newline = "\r\n" if "\r\n" in text else "\n"
        text = _normalize_whitespace(text)
        # ruamel drops the comments outside the `---` and `...` markers, so that text is copied verbatim.
        marks = {type(token): token.start_mark.index for token in YAML(typ="safe", pure=True).scan(text)}
        start = marks[tokens.DocumentStartToken] + len("---") if tokens.DocumentStartToken in marks else 0
        end = marks.get(tokens.DocumentEndToken, len(text))
        self._header, self._footer = text[:start] + "\n" * bool(start), text[end:]
        self._yaml = YAML(pure=True)
        self._yaml.preserve_quotes, self._yaml.width = True, 4096
        self._yaml.indent(sequence=4, offset=2)
        self.root: Any = self._yaml.load(text[start:end]) or CommentedMap()
        _retain_anchors(self.root)

    def dump_text(self) -> str:
        self._yaml.dump(self.root, stream := io.StringIO())
        return self._bom + f"{self._header}{stream.getvalue()}{self._footer}".replace("\n", self._newline)


def find_key(mapping: dict[Any, Any], name: str) -> Any:
    """Return the key of `mapping` that equals `name` except for case and padding, or else `name`."""
    return next((key for key in mapping if str(key).strip().lower() == name), name)


def append_mapping(sequence: list[Any], mapping: dict[str, Any]) -> None:
    """Append `mapping` above the comment lines that follow `sequence`, because those describe the next key."""
    item, node = CommentedMap(mapping), sequence
    while isinstance(node, CommentedMap | CommentedSeq) and node:
        key, slot = (list(node)[-1], 2) if isinstance(node, dict) else (len(node) - 1, 0)
        if comment := node.ca.items.get(key, [None] * 4)[slot]:
            if getattr(node[key], "style", "") in ("|", ">"):  # after a block scalar, the token starts on a new line
                next_lines, node.ca.items[key][slot] = " " * comment.column + comment.value, None
            else:
                same_line, _, next_lines = comment.value.partition("\n")
                comment.value = f"{same_line}\n"
            item.ca.items[list(item)[-1]] = [None, None, tokens.CommentToken(f"\n{next_lines}", CommentMark(0)), None]
            break
        node = node[key]
    sequence.append(item)


def list_comments(text: str) -> list[str]:
    """Return the comments of the YAML `text`, sorted."""
    text = _normalize_whitespace(text)
    scalars = [token for token in YAML(typ="safe", pure=True).scan(text) if isinstance(token, tokens.ScalarToken)]
    starts, ends = [0, *(token.end_mark.index for token in scalars)], [token.start_mark.index for token in scalars]
    gaps = (text[start:end] for start, end in zip(starts, [*ends, len(text)], strict=True))
    return sorted(comment.rstrip() for gap in gaps for comment in re.findall("#.*", gap))


def _normalize_whitespace(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\xa0", " ")  # as `read_yaml` does


def _retain_anchors(node: Any) -> None:
    """Mark the anchors under `node` for output. ruamel drops those that have no alias."""
    if isinstance(node, CommentedMap | CommentedSeq):
        node.anchor.always_dump = node.anchor.value is not None
        for child in node.values() if isinstance(node, dict) else node:
            _retain_anchors(child)
