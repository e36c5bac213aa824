"""How results are shown, in the terminal and in the manual."""

VERDICTS = {True: "met", False: "MISSED", None: ""}


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.2f} us" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"


def target(least_ratio: float | None, max_extra_seconds: float | None) -> str:
    if max_extra_seconds is not None:
        return f"+{max_extra_seconds * 1e3:g} ms"
    return "" if least_ratio is None else f"{least_ratio:.2f}"
