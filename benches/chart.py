"""Draws docs/performance.svg, the README's chart, from the first table of docs/performance.md."""

import html
import math
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
SERIES = [
    ("Plain", "One plain item a thread", "#d55e00"),
    ("Settled", "Wavelaunch", "#00497a"),
]
WIDTH, HEIGHT = 860, 270
LEFT, TOP, BOTTOM = 66, 36, 196
LEAST, GREATEST = 0.7, 1500.0


def rows() -> list[dict[str, str]]:
    page = (DOCS / "performance.md").read_text(encoding="utf-8")
    table = page[page.index("| Case | Expert, µs") :].split("\n\n")[0]
    head, _, *body = [[cell.strip(" *") for cell in line.split("|")] for line in table.splitlines()]
    cases = [dict(zip(head, cells, strict=True)) for cells in body]
    # The rows after the mean are not in it.
    mean = next(place for place, case in enumerate(cases) if case["Case"] == "Mean")
    return cases[: mean + 1]


def y(ratio: float) -> int:
    return round(BOTTOM - (BOTTOM - TOP) * math.log(ratio / LEAST, GREATEST / LEAST))


def text(left: int, top: int, words: str, style: str = "") -> str:
    return f'<text x="{left}" y="{top}" {style}>{html.escape(words)}</text>'


def dot(left: int, top: int, colour: str) -> str:
    return f'<circle cx="{left}" cy="{top}" r="5" fill="{colour}"/>'


def chart(cases: list[dict[str, str]]) -> list[str]:
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, 20, "Time over an expert's (less is better)", 'font-weight="bold"'),
    ]
    for place, (_, label, colour) in enumerate(SERIES):
        left = WIDTH - 320 + 190 * place
        parts += [dot(left, 16, colour), text(left + 10, 20, label)]
    for tick in (1, 10, 100, 1000):
        label, colour = ("Expert", "#222") if tick == 1 else (f"{tick} x", "#ddd")
        parts.append(f'<path d="M{LEFT} {y(tick)}H{WIDTH - 10}" stroke="{colour}"/>')
        parts.append(text(LEFT - 8, y(tick) + 4, label, 'text-anchor="end"'))
    for place, case in enumerate(cases):
        x = round(LEFT + (WIDTH - LEFT - 10) * (place + 0.5) / len(cases))
        plain, settled = (y(float(case[column])) for column, _, _ in SERIES)
        weight = "bold" if case["Case"] == "Mean" else "normal"
        slant = f'transform="rotate(-40 {x} {BOTTOM + 14})" text-anchor="end" font-weight="{weight}"'
        parts += [
            text(x, BOTTOM + 14, case["Case"], slant),
            f'<path d="M{x} {plain}V{settled}" stroke="#bbb"/>',
            dot(x, plain, SERIES[0][2]),
            dot(x, settled, SERIES[1][2]),
        ]
    return [*parts, "</svg>\n"]


(DOCS / "performance.svg").write_text("\n".join(chart(rows())), encoding="utf-8")
