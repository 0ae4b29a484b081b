#!/usr/bin/env python3
"""Draws the ratios of the table in docs/performance.md, which it reads, as an SVG bar chart.

A bold row names a group. Of a row's two ratios, one for each of the lab's clocks, the lower counts.
"""

import html
import math
import re
import sys

LINE, LABELS, DOUBLING = 17, 430, 56  # in pixels
TICKS = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)
TARGET = 2


def place(ratio):
    return LABELS + DOUBLING * math.log2(ratio / TICKS[0])


def text(x, y, words, attributes=""):
    words = html.escape(words.replace("`", "").strip("*"))
    return f'<text x="{x:.0f}" y="{y}"{attributes}>{words}</text>'


def draw(y, label, ratios, emulated):
    if not ratios:
        return [text(8, y, label, ' font-weight="bold"')]
    ratio = min(ratios)
    left, right = sorted((place(1), place(ratio)))
    colour = "#9ab8d8" if emulated else "#2b6cb0"
    return [
        text(20, y, label),
        f'<rect x="{left:.0f}" y="{y - 10}" width="{right - left:.0f}" height="12" fill="{colour}"/>',
        text(right + 4, y, f"{ratio:g}"),
    ]


def main():
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in sys.stdin if line[:2] == "| "]
    bars, y, emulated = [], 2 * LINE, False
    for label, _, peer, _, ratio in rows[1:]:
        ratios = [float(number) for number in re.findall(r"[\d.]+", ratio)]
        if label.startswith("**"):
            emulated = "emulated" in label
        else:
            label += f" ({peer})"
        y += LINE if ratios else LINE + 6
        bars += draw(y, label, ratios, emulated)
    width, height = place(TICKS[-1]) + 30, y + LINE
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height}"'
          ' font-family="sans-serif" font-size="12">')
    print('<rect width="100%" height="100%" fill="white"/>')
    print(text(place(1), LINE, "How many times better than the peer"))
    for tick in TICKS:
        colour = {1: "black", TARGET: "#c05621"}.get(tick, "#e2e2e2")
        print(f'<path d="M{place(tick):.0f} {2 * LINE + 5}V{height - 8}" stroke="{colour}"/>')
        print(text(place(tick), 2 * LINE, f"{tick:g}", ' text-anchor="middle"'))
    print(*bars, "</svg>", sep="\n")


main()
