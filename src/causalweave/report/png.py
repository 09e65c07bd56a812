"""Draws a `Picture` as PNG with matplotlib, without touching pyplot's global state."""

import io
import math

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path

from causalweave.report.drawing import BORDER, INK, KEY_SIZE, PAPER, RING, TARGET, Picture, Stroke
from causalweave.report.labels import FONT_SIZE, drawing_names
from causalweave.report.layout import Box

_POINTS_PER_INCH = 72
_SHARPNESS, _MOST_PIXELS, _LONGEST_SIDE = 2.5, 30e6, 30_000


def as_png(picture: Picture) -> bytes:
    left, top, width, height = picture.frame
    scale = min(_SHARPNESS, math.sqrt(_MOST_PIXELS / (width * height)), _LONGEST_SIDE / max(width, height))
    with drawing_names():
        figure = Figure((width / _POINTS_PER_INCH, height / _POINTS_PER_INCH), dpi=_POINTS_PER_INCH * scale)
        axes = figure.add_axes((0, 0, 1, 1), xlim=(left, left + width), ylim=(top + height, top))
        axes.set_axis_off()
        for stroke in picture.strokes:
            _draw_stroke(axes, stroke)
        for box in picture.boxes:
            _draw_box(axes, box, box.name == picture.target)
        for (x, y), text in picture.captions:
            axes.text(x, y, text, size=KEY_SIZE, color=INK)
        file = io.BytesIO()
        FigureCanvasAgg(figure).print_png(file)
    return file.getvalue()


def _draw_stroke(axes: Axes, stroke: Stroke) -> None:
    colour, dashes = stroke.style.colour, (0, stroke.style.dashes) if stroke.style.dashes else "solid"
    curve = Path(stroke.line, [Path.MOVETO] + [Path.CURVE4] * (len(stroke.line) - 1))
    axes.add_artist(PathPatch(curve, fill=False, edgecolor=colour, linewidth=stroke.width, linestyle=dashes))
    if stroke.hollow:
        axes.add_artist(PathPatch(curve, fill=False, edgecolor="white", linewidth=stroke.gap))
    fill, outline = ("white", 1.3) if stroke.hollow else (colour, 0)
    for head in stroke.heads:
        axes.add_artist(Polygon(head, facecolor=fill, edgecolor=colour, linewidth=outline))
    for ring in stroke.rings:
        axes.add_artist(Circle(ring, RING, facecolor="white", edgecolor=colour, linewidth=1.6))
    if stroke.label:
        axes.add_artist(Circle(stroke.middle, 7.5, facecolor="white", edgecolor=colour, linewidth=1))
        axes.text(*stroke.middle, stroke.label, size=10, color=colour, ha="center", va="center_baseline")


def _draw_box(axes: Axes, box: Box, target: bool) -> None:
    corner, shape = (box.x - box.width / 2, box.y - box.height / 2), "round,pad=0,rounding_size=6"
    fill, border, weight = (TARGET, INK, 2) if target else (PAPER, BORDER, 1)
    axes.add_artist(FancyBboxPatch(corner, box.width, box.height, shape, fc=fill, ec=border, linewidth=weight))
    for line, y in box.baselines:
        axes.text(box.x, y, line, size=FONT_SIZE, color=INK, ha="center")
