"""Draws two tables of the performance page, so that their figures are written down once."""

from pathlib import Path

PAGE, CHART = Path("docs/performance.md"), Path("docs/performance.svg")
FULL_BARS = {
    "With spareCapacity": "#1a7f37",
    "Without": "#1f6feb",
    "Drain loop": "#d9822b",
    "Loop, nodes unavailable": "#e8b98a",
}
BARS = {"Bound": "#c4c9d0", "Operator": "#1f6feb", "Best peer": "#d9822b"}
COLORS = FULL_BARS | BARS
LEFT, WIDTH, BAR = 260, 400, 20


def rows(heading):
    """Of the first table whose first column has this heading. An empty cell is None."""
    table = PAGE.read_text().partition(f"\n| {heading} |")[2].partition("\n\n")[0]
    assert table, f"{PAGE} has no table that starts with | {heading} |"
    for line in table.splitlines()[2:]:
        case, *cells = (cell.strip() for cell in line.strip("|").split("|"))
        yield case, [float(cell.split()[0]) if cell else None for cell in cells]


def cases():
    for case, times in rows("Nodes full"):
        yield f"{case} full", {name: s for name, s in zip(FULL_BARS, times, strict=True) if s}
    for case, (bound, operator, *peers) in rows("Case"):
        yield case, dict(zip(BARS, (bound, operator, min(filter(None, peers))), strict=True))


def shapes(drawn):
    y = 2 * BAR
    for case, times in drawn:
        yield f'<text x="10" y="{y + 14}" font-weight="bold">{case}</text>'
        for name, seconds in times.items():
            width = round(WIDTH * seconds / max(times.values()))
            yield f'<text x="{LEFT - 6}" y="{y + 14}" text-anchor="end">{name}</text>'
            yield f'<rect x="{LEFT}" y="{y}" width="{width}" height="18" fill="{COLORS[name]}"/>'
            yield f'<text x="{LEFT + width + 6}" y="{y + 14}">{seconds:g} s</text>'
            y += BAR
        y += BAR


def main():
    drawn = list(cases())
    height = BAR * (2 + sum(len(times) + 1 for _, times in drawn))
    size = f'width="{LEFT + WIDTH + 70}" height="{height}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22">Time to roll every node. Each case has its own scale.</text>',
        *shapes(drawn),
        "</svg>\n",
    ]
    CHART.write_text("\n".join(lines))


if __name__ == "__main__":
    main()
