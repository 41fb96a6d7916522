"""The README's chart: events per CPU-second for each workload, as SVG."""

from html import escape

from benchmark.frame import ROLLWAY, Bench
from benchmark.report import number
from benchmark.shipping import EFFICIENCY

_LEFT, _LONGEST_BAR, _ROW = 170, 470, 22


def as_svg(benches: list[Bench]) -> str:
    groups = {
        bench.title: sorted(((f.median, f.subject) for f in figures), reverse=True)
        for bench in benches
        if (figures := [figure for figure in bench.figures.values() if figure.measure == EFFICIENCY])
    }
    heading = EFFICIENCY[0].upper() + EFFICIENCY[1:]
    best = max((bars[0][0] for bars in groups.values()), default=1)
    shapes = [f'<text x="16" y="28" font-size="16" font-weight="bold">{heading}</text>']
    y = 36
    for title, bars in groups.items():
        y += _ROW + 8
        shapes.append(f'<text x="16" y="{y}" font-weight="bold">{escape(title)}</text>')
        for value, subject in bars:
            y += _ROW
            width = round(_LONGEST_BAR * value / best)
            colour = "#0b6bcb" if subject == ROLLWAY else "#aab2bd"
            shapes += [
                f'<text x="{_LEFT - 8}" y="{y}" text-anchor="end">{escape(subject)}</text>',
                f'<rect x="{_LEFT}" y="{y - 13}" width="{width}" height="17" fill="{colour}"/>',
                f'<text x="{_LEFT + width + 6}" y="{y}">{number(value)}</text>',
            ]
    size = f'width="{_LEFT + _LONGEST_BAR + 70}" height="{y + 20}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"])
