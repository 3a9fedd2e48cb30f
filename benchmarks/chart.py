"""Draws the performance page's first table, so that its figures are written down once."""

from pathlib import Path

PAGE, CHART = Path("docs/performance.md"), Path("docs/performance.svg")
BARS = {"Bound": "#c4c9d0", "Operator": "#1f6feb", "Best peer": "#d9822b"}
LEFT, WIDTH, BAR = 170, 400, 20


def rows():
    table = PAGE.read_text().partition("\n| Case |")[2].partition("\n\n")[0]
    for line in table.splitlines()[2:]:
        case, *cells = (cell.strip() for cell in line.strip("|").split("|"))
        bound, operator, *peers = (float(cell.split()[0]) for cell in cells if cell)
        yield case, (bound, operator, min(peers))


def shapes(cases):
    for number, (case, times) in enumerate(cases):
        top = BAR * (2 + 4 * number)
        yield f'<text x="10" y="{top + 14}" font-weight="bold">{case}</text>'
        for place, (name, seconds) in enumerate(zip(BARS, times, strict=True)):
            y, width = top + BAR * place, round(WIDTH * seconds / max(times))
            yield f'<text x="{LEFT - 6}" y="{y + 14}" text-anchor="end">{name}</text>'
            yield f'<rect x="{LEFT}" y="{y}" width="{width}" height="18" fill="{BARS[name]}"/>'
            yield f'<text x="{LEFT + width + 6}" y="{y + 14}">{seconds:g} s</text>'


def main():
    cases = list(rows())
    size = f'width="{LEFT + WIDTH + 70}" height="{BAR * (2 + 4 * len(cases))}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22">Time to roll every node. Each case has its own scale.</text>',
        *shapes(cases),
        "</svg>\n",
    ]
    CHART.write_text("\n".join(lines))


if __name__ == "__main__":
    main()
