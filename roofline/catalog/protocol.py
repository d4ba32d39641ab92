"""Migration of a score whose set-up is stated only as `protocol` text, as in cards written for release 0.1."""

import re
from typing import Any

_FLIP = r"flip(?:ping|ped)?(?:[\s_-]*(?:test(?:ing)?|tta))?"
_NO_FLIP = re.compile(
    rf"(?:\b(?:no|not|non|without)|\bw/o|\bun)[\s_-]*(?:horizontal\s+|tta\s+or\s+)?flip"
    rf"|{_FLIP}\s*(?:[:=]\s*(?:no|none|0)\b|\s(?:no|none)\s*(?:$|[;,.)])|[:=]?\s*\b(?:off|false|disabled)\b)",
    re.IGNORECASE,
)
_LABELLED = re.compile(
    r"(?<!no )(?<!not )(?<!without )\b(?:gt|ground[\s_-]*truth|labell?ed|annotated|oracle)[\s_-]*"
    r"(?:person\s+)?(?:bounding[\s_-]*|b)?box",
    re.IGNORECASE,
)
_DETECTOR_NAMES = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\bb?box(?:es)? (?:from|of|by) (?:the )?(?:detector )?([^\s;,]+)",
        r"\bdetector[:=]?\s+(?!b?box|ap\b)([^\s;,]+)",
        r"(?<![^\s;,])(?!detector |detected |person )([^\s;,]+) (?:detector )?b?box",
    )
)
_DETECTOR = re.compile(r"\bdetect(?:or|ed|ions)\b", re.IGNORECASE)
_DETECTOR_AP = re.compile(r"\bdetector boxes AP (\d\d(?:\.\d+)?)\b", re.IGNORECASE)
_INPUT_SIZE = re.compile(r"; (\d{1,9}x\d{1,9});")  # as `evaluate` writes it


def parse_protocol(protocol: str, is_from_evaluate: bool) -> dict[str, Any]:
    """Return the fields of `Accuracy` that `protocol` states. The others are omitted."""
    fields: dict[str, Any] = {}
    if "flip" in protocol.lower():
        fields["flip_test"] = not _NO_FLIP.search(protocol)
    if _LABELLED.search(protocol):
        fields["boxes"] = "labelled"
    elif _DETECTOR.search(protocol):
        fields["boxes"] = "detector"
    if fields.get("boxes") != "labelled":
        if name := next(filter(None, (pattern.search(protocol) for pattern in _DETECTOR_NAMES)), None):
            fields["detector"] = name[1]
        if detector_ap := _DETECTOR_AP.search(protocol):
            fields["detector_ap"] = float(detector_ap[1])
    if is_from_evaluate and (size := _INPUT_SIZE.search(protocol)):
        fields["input_size"] = size[1]
    return fields
