"""The conditions under which a model cannot run on a device, or its projection cannot be relied on."""

from enum import StrEnum
from typing import NamedTuple

from roofline.formatting import format_si
from roofline.projection.records import Projection

_MAX_LISTED_NODES = 3


class BlockerKind(StrEnum):
    """Its value is the name of the requirement that is not met, as `check` reports it."""

    unsupported = "buildable"
    out_of_memory = "fits"
    uncounted = "counted"


class Blocker(NamedTuple):
    kind: BlockerKind
    label: str  # short enough for a table cell
    message: str


def find_blockers(projection: Projection) -> list[Blocker]:
    blockers = [
        Blocker(BlockerKind.unsupported, "cannot be built", f"Cannot be built: {node.nodes} x {node.op}. {node.reason}")
        for node in projection.unsupported
    ]
    if not projection.memory.fits:
        required, available = projection.expected.memory_bytes, projection.memory.device_bytes
        message = (
            f"Does not fit: it needs about {format_si(required, 'B')}, and the device has {format_si(available, 'B')}."
        )
        blockers.append(Blocker(BlockerKind.out_of_memory, "too large", message))
    if nodes := projection.uncounted:
        listing = "; ".join(f"'{node.name}': {node.reason}" for node in nodes[:_MAX_LISTED_NODES])
        listing += f"; and {len(nodes) - _MAX_LISTED_NODES} more" if len(nodes) > _MAX_LISTED_NODES else ""
        message = f"Incomplete: the true time is longer, as some nodes are uncounted ({listing})."
        blockers.append(Blocker(BlockerKind.uncounted, "incomplete", message))
    return blockers


def list_blocker_messages(projection: Projection) -> list[str]:
    return [blocker.message for blocker in find_blockers(projection)]


def get_blocker_label(projection: Projection) -> str:
    """Return the label of the first blocker, or an empty string if there is none."""
    return next((blocker.label for blocker in find_blockers(projection)), "")
