"""The colours, fonts and Matplotlib settings that the charts share."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib.font_manager import fontManager

from roofline.io.escaping import escape_control_characters

FONT_FAMILIES = ("Arial", "Liberation Sans", "Helvetica")  # metric-compatible, so a layout holds in every viewer
_FALLBACK_FAMILIES = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Arial Unicode MS")
BLACK, GREY, SILVER = "#1a1f26", "#5b6470", "#9aa2ad"
# Okabe and Ito's palette, which stays distinct under the common types of colour blindness.
BLUE, SKY, GREEN, YELLOW = "#0072b2", "#56b4e9", "#009e73", "#f0e442"
ORANGE, RED, PINK = "#e69f00", "#d55e00", "#cc79a7"
_RC_PARAMS = {
    "svg.fonttype": "none",  # write text elements, not glyph outlines
    "text.parse_math": False,  # `$` in a user's name is literal
    "text.hinting": "no_hinting",  # text widths do not depend on the resolution
    "text.color": BLACK,
    "font.size": 12,
    "axes.labelsize": 13,
    "axes.labelcolor": BLACK,
    "axes.edgecolor": SILVER,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#eceef1",
    "lines.solid_capstyle": "butt",
    "legend.frameon": False,
    "legend.handlelength": 1.3,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.4,
}
_RC_LOCK = threading.RLock()  # rcParams is shared by all threads


@contextmanager
def use_chart_style() -> Iterator[None]:
    """Apply the chart settings in place of the caller's rcParams, and restore those on exit."""
    installed_families = set(fontManager.get_font_names())
    families = [family for family in (*FONT_FAMILIES, *_FALLBACK_FAMILIES) if family in installed_families]
    settings = _RC_PARAMS | {"font.family": families}
    with _RC_LOCK, matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # an SVG viewer uses its own fonts
        yield


def truncate_text(text: str, max_length: int = 30) -> str:
    """Make `text` valid in XML, and elide its middle beyond `max_length`: file names often differ only at the end."""
    text = re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", escape_control_characters(text))
    return text if len(text) <= max_length else f"{text[: max_length // 2 - 1]}…{text[-(max_length // 2) :]}"
