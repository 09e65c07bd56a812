"""A result's graph and its key as plain shapes, which SVG and PNG both draw."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from causalweave.graph.graph import Mark
from causalweave.report import labels, wording
from causalweave.report.graph_views import StyledEdge, by_source, every_edge, views
from causalweave.report.layout import Box, GraphLayout, Point, lay_out
from causalweave.report.strokes import Stroke, sample, stroke
from causalweave.result.result import Result

INK, PAPER, BORDER, TARGET = "#1f2937", "#f3f5f8", "#8b94a3", "#fff2c2"
KEY_SIZE = 12
_MARGIN, _KEY_ROW, _SAMPLE = 16, 22, 56


class Frame(NamedTuple):
    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Picture:
    frame: Frame
    boxes: tuple[Box, ...]
    strokes: tuple[Stroke, ...]
    captions: tuple[tuple[Point, str], ...]
    """The key's words, each with the left end of its baseline."""
    target: str | None


def picture(result: Result) -> Picture:
    """Laid out as the page is, with the final graph's edges alone."""
    layout = lay_out(result.graph, every_edge(views(result)))
    strokes = [drawn(shown, layout) for shown in by_source(result.edges)]
    (left, top, width, height), entries = frame_of(layout.boxes, strokes), list(_key(result))
    lengths = [_SAMPLE + labels.width(text) * KEY_SIZE / labels.FONT_SIZE + _MARGIN for *_, text in entries]
    wider = max([width, *(length + _MARGIN for length in lengths)])
    left, captions = left - (wider - width) / 2, []
    x, y = wider, top + height - _KEY_ROW / 2
    for (mark, tone, probability, hollow, text), length in zip(entries, lengths, strict=True):
        if x + length > wider:
            x, y = _MARGIN, y + _KEY_ROW
        strokes.append(sample(mark, tone, (left + x, y), probability, hollow=hollow))
        captions.append(((left + x + _SAMPLE, y + 0.35 * KEY_SIZE), text))
        x += length
    frame = Frame(left, top, wider, max(height, y + _KEY_ROW - top))
    return Picture(frame, layout.boxes, tuple(strokes), tuple(captions), target_of(result))


def drawn(shown: StyledEdge, layout: GraphLayout) -> Stroke:
    edge = shown.edge
    return stroke(
        layout.route(edge.a, edge.b), edge.mark, shown.tone, edge.probability, shown.doubtful, shown.model_only
    )


def target_of(result: Result) -> str | None:
    return result.options.get("target")


def frame_of(boxes: Sequence[Box], strokes: Iterable[Stroke]) -> Frame:
    points = [point for one in strokes for point in one.line]
    points += [(box.x + side * box.width, box.y + side * box.height) for box in boxes for side in (-0.5, 0.5)]
    xs, ys = zip(*points, strict=True)
    return Frame(min(xs) - _MARGIN, min(ys) - _MARGIN, max(xs) - min(xs) + 2 * _MARGIN, max(ys) - min(ys) + 2 * _MARGIN)


def _key(result: Result) -> Iterator[tuple[Mark, str, float | None, bool, str]]:
    sources, marks = {edge.source for edge in result.edges}, {edge.mark for edge in result.edges}
    for source, witness in wording.WITNESSES.items():
        if source in sources:
            yield "-->", source, None, False, f"oriented by {witness}"
    for mark, meaning in (wording.PAG_MARKS if result.dag is None else {"---": "direction open"}).items():
        if mark in marks:
            yield mark, "open", None, False, meaning.format(a="A", b="B")
    if any(edge.support == "expert" for edge in result.edges):
        yield "---", "open", None, True, "the language model's link, not a finding in the data"
    if any(edge.probability is not None and edge.probability < 0.9 for edge in result.edges):
        yield "---", "open", 0.5, False, "thinner is less probable"
