"""Prints the benchmark's tables, as Markdown."""


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def at_least(ratio: float, target: float | None) -> str:
    return f"{ratio:.2f}×" + (f" (≥ {target:g}: {_verdict(ratio >= target)})" if target else "")


def at_most(figure: float, target: float, unit: str = "×") -> str:
    return f"{figure:.{2 if unit == '×' else 0}f}{unit} (≤ {target:g}: {_verdict(figure <= target)})"


def _verdict(holds: bool) -> str:
    return "holds" if holds else "MISSED"
