"""The table of model speeds as an SVG bar chart."""

from collections.abc import Sequence
from html import escape

from harness import duration
from model_speed import JAX, Row, Setting

COLOURS = ("#1f5fa8", "#6db1e8", "#e08a1e", "#3f9b6b", "#9467bd")
JAX_COLOUR, INK = "#b3b3b3", "#222"
WIDTH, LEFT, RIGHT, TOP = 760, 150, 50, 84
BAR, GAP = 16, 16
# A longer bar is cut off, and keeps its figure.
LONGEST_RATIO = 2.0


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words.replace("`", ""), quote=False)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'


def place(ratio: float) -> float:
    return LEFT + (WIDTH - LEFT - RIGHT) * min(ratio, LONGEST_RATIO) / LONGEST_RATIO


def chart(rows: Sequence[Row], settings: Sequence[Setting]) -> str:
    colours = {each.title: COLOURS[i % len(COLOURS)] for i, each in enumerate(settings)} | {JAX: JAX_COLOUR}
    pitch = BAR * len(colours) + GAP
    height = TOP + pitch * len(rows)
    parts = [
        box(0, 0, WIDTH, height, "#fff"),
        text(
            12,
            22,
            "Time of one call, as a multiple of ONNX Runtime's in f32. Shorter is faster.",
            'font-size="14"',
        ),
        box(place(1), TOP - 6, 1, height - TOP - 4, "#888"),
        text(place(1), TOP - 11, "ONNX Runtime", 'text-anchor="middle"'),
    ]
    x = 12
    for title, colour in colours.items():
        parts += [box(x, 36, 12, 12, colour), text(x + 17, 46, title)]
        x += 34 + 6 * len(title)
    parts += [box(x, 35, 2, 14, INK), text(x + 8, 46, "target")]

    for position, row in enumerate(rows):
        top = TOP + position * pitch
        middle = top + (pitch - GAP) / 2
        parts.append(text(LEFT - 10, middle - 2, row.case.title, 'text-anchor="end"'))
        parts.append(
            text(
                LEFT - 10,
                middle + 12,
                f"1 = {duration(row.ort_nanoseconds)}",
                'text-anchor="end" fill="#777"',
            )
        )
        targets = {each.title: each.target(row.case) for each in settings}
        for index, (title, colour) in enumerate(colours.items()):
            y, ratio, target = top + index * BAR, row.ratios[title], targets.get(title)
            parts.append(box(LEFT, y, place(ratio) - LEFT, BAR - 2, colour))
            if target is not None:
                parts.append(box(place(target) - 1, y, 2, BAR - 2, INK))
            parts.append(text(place(max(ratio, target or 0)) + 6, y + BAR - 5, f"{ratio:.2f}"))
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
    return "\n".join([f'{opening} font-family="sans-serif" font-size="12" fill="{INK}">', *parts, "</svg>\n"])
