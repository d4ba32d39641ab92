from collections import Counter

from roofline.formatting import format_fraction
from roofline.postures.classify import ClassScores, Posture, Postures
from roofline.postures.rule import FALLING, STANDING, UNKNOWN
from roofline.render.document import Block, Paragraph, Style, Table, create_warnings

_MAX_ROWS = 40
_POSTURE_ORDER = (FALLING, STANDING, UNKNOWN)


def build_posture_view(results: Postures) -> list[Block]:
    counts = Counter(person.posture for person in results)
    headline = ", ".join(f"{counts[posture]:,} {posture}" for posture in _POSTURE_ORDER)
    blocks: list[Block] = [Paragraph(headline, Style.headline), *create_warnings(results.notes)]
    headers = ["Image", ">Person", "Posture", ">Stand:fall", ">Angle", ">Aspect", ">Height"]
    if results.classes:
        headers.append("Label")
        class_headers = ["Posture", ">Precision", ">Recall", ">Labelled", ">Right", ">Unknown", ">Missed"]
        blocks += ["", Table(class_headers, [_format_class_row(scores) for scores in results.classes])]
    people = sorted(results, key=lambda person: _POSTURE_ORDER.index(person.posture))[:_MAX_ROWS]
    blocks += ["", Table(headers, [_format_person_row(person)[: len(headers)] for person in people])]
    if hidden_count := len(results) - len(people):
        blocks.append(Paragraph(f"And {hidden_count:,} more. --format csv or json lists everyone.", Style.footnote))
    return blocks


def _format_class_row(scores: ClassScores) -> list[str]:
    counts = [f"{count:,}" for count in (scores.labelled, scores.right, scores.unknown, scores.missed)]
    return [scores.posture, format_fraction(scores.precision), format_fraction(scores.recall), *counts]


def _format_person_row(person: Posture) -> list[str]:
    features = [""] * 4
    if person.posture != UNKNOWN:
        points = f"{person.standing_points:.1f}:{person.falling_points:.1f}"
        features = [points, f"{person.angle_deg:.0f}", f"{person.aspect:.2f}", f"{person.height:.2f}"]
    return [str(person.image_id), str(person.person), person.posture, *features, person.label or ""]
