"""Human-readable formatting of numbers. `None` is formatted as `unknown`."""

UNKNOWN = "unknown"


def format_number(value: float | None) -> str:
    """Return `value` with about three significant digits, and without an exponent above 0.001."""
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}" if value else "0"


def format_range(low: float | None, high: float | None) -> str:
    return f"{format_number(low)} to {format_number(high)}"


def format_fraction(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.3f}"


def format_si(value: float | None, unit: str = "") -> str:
    """Return `value` with an SI prefix on `unit`, such as `5.43 GMACs`."""
    if value is None:
        return UNKNOWN
    for scale, prefix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= scale:
            return f"{format_number(value / scale)} {prefix}{unit}"
    return f"{value:.0f} {unit}".rstrip()


def format_shape(shape: tuple[object, ...]) -> str:
    """Return `shape` in the syntax of `--input`, such as `1x3x256x192`."""
    return "x".join(map(str, shape)) or "scalar"


def format_percent(fraction: float) -> str:
    """Return `fraction` as a percentage, with enough digits that a nonzero value never reads as 0%."""
    return f"{fraction:,.0%}" if abs(fraction) >= 0.095 or not fraction else f"{100 * fraction:.2g}%"


def format_version(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
