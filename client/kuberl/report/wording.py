"""Numbers and names as a reader wants them."""

MISSING = "\N{EN DASH}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def figure(value: float | None) -> str:
    if value is None:
        return MISSING
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e12 else f"{value:.3g}" if abs(value) < 100 else f"{value:.4g}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if not minutes:
        return f"{seconds:.2g} s"
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
