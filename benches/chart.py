"""Draws docs/performance.svg from the table of the twenty cases in docs/performance.md."""

import html
import math
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
SERIES = [
    ("At max occupancy", "CUDA at max occupancy", "#d55e00"),
    ("Ours, first launch", "Wavelaunch, first launch", "#56b4e9"),
    ("Ours, settled", "Wavelaunch, settled", "#00497a"),
]
WIDTH, LEFT, TOP, ROW = 820, 240, 64, 22
LEAST, GREATEST = 0.1, 6.5


def rows() -> list[dict[str, str]]:
    page = (DOCS / "performance.md").read_text(encoding="utf-8")
    table = page[page.index("| Case | Hand-written, µs | Its best group") :].split("\n\n")[0]
    head, _, *body = [[cell.strip(" *") for cell in line.split("|")] for line in table.splitlines()]
    return [dict(zip(head, cells, strict=True)) for cells in body]


def x(ratio: float) -> int:
    return round(LEFT + (WIDTH - LEFT - 20) * math.log(ratio / LEAST, GREATEST / LEAST))


def text(left: int, top: int, words: str, style: str = "") -> str:
    return f'<text x="{left}" y="{top}" {style}>{html.escape(words)}</text>'


def chart(cases: list[dict[str, str]]) -> list[str]:
    bottom = TOP + ROW * len(cases)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 16}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(
            LEFT,
            20,
            "Time over hand-written CUDA at its best group shape (less is better)",
            'font-weight="bold"',
        ),
    ]
    for place, (_, label, colour) in enumerate(SERIES):
        left = LEFT + 190 * place
        parts += [f'<circle cx="{left + 5}" cy="36" r="5" fill="{colour}"/>', text(left + 16, 40, label)]
    for tick in (0.125, 0.25, 0.5, 1, 2, 4):
        colour = "#222" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x(tick)} {TOP - 12}V{bottom - 10}" stroke="{colour}"/>')
        parts.append(text(x(tick), bottom + 6, str(tick), 'text-anchor="middle"'))
    for place, case in enumerate(cases):
        y, ratios = TOP + ROW * place, [float(case[column]) for column, _, _ in SERIES]
        weight = "bold" if place == len(cases) - 1 else "normal"
        parts.append(text(LEFT - 12, y + 4, case["Case"], f'text-anchor="end" font-weight="{weight}"'))
        parts.append(f'<path d="M{x(min(ratios))} {y}H{x(max(ratios))}" stroke="#bbb"/>')
        for ratio, radius, (_, _, colour) in zip(ratios, (5, 6, 3.5), SERIES, strict=True):
            parts.append(f'<circle cx="{x(ratio)}" cy="{y}" r="{radius}" fill="{colour}"/>')
    return [*parts, "</svg>\n"]


(DOCS / "performance.svg").write_text("\n".join(chart(rows())), encoding="utf-8")
