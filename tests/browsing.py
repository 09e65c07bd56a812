"""Reads the report's page as its reader sees it, and clicks on it."""

import os
import shutil
import tempfile
from pathlib import Path

FIREFOX_DOWNLOADS = Path(tempfile.gettempdir()) / f"causalweave-downloads-{os.getpid()}"
_POINT_ON = """line => {
    const path = line.querySelector(".reach"), length = path.getTotalLength();
    const { top, bottom } = path.getBoundingClientRect();
    scrollBy(0, (top + bottom - innerHeight) / 2);
    for (let step = 0; step < 40; step++) {
        const share = 0.5 + (step % 2 ? -1 : 1) * step / 85;
        const { x, y } = path.getPointAtLength(share * length).matrixTransform(path.getScreenCTM());
        const at = [Math.round(x), Math.round(y)];
        if (document.elementFromPoint(...at)?.closest(".edge") === line) return at;
    }
}"""
_AS_DRAWN = """line => {
    const middle = ({ left, right, top, bottom }) => ({ x: (left + right) / 2, y: (top + bottom) / 2 });
    const boxes = [...document.querySelectorAll("#drawing .node")].filter(box => box.getBoundingClientRect().width);
    const nearest = ({ x, y }) => boxes.map(box => {
        const { left, right, top, bottom } = box.querySelector("rect").getBoundingClientRect();
        return [Math.hypot(Math.max(left - x, x - right, 0), Math.max(top - y, y - bottom, 0)), box];
    }).sort((one, other) => one[0] - other[0])[0][1].querySelector("title").textContent;
    const [, path, inner] = line.querySelectorAll("path");
    const ends = [0, path.getTotalLength()].map(at => path.getPointAtLength(at).matrixTransform(path.getScreenCTM()));
    const marked = selector => [...line.querySelectorAll(selector)].map(shape => {
        const at = middle(shape.getBoundingClientRect());
        const [first, last] = ends.map(end => Math.hypot(end.x - at.x, end.y - at.y));
        return nearest(ends[Number(last < first)]);
    }).sort();
    const look = shape => ["stroke", "stroke-dasharray"].map(name => shape.getAttribute(name)).join();
    const key = [...document.querySelectorAll("#key .entry")].filter(x => x.offsetParent && x.querySelector("path"));
    return {
        ends: ends.map(nearest).sort(), heads: marked("polygon"), rings: marked("circle[r='4.2']"),
        double: Boolean(inner), lag: line.querySelector("text")?.textContent ?? "",
        key: key.filter(x => look(x.querySelector("path")) === look(path)).map(x => x.querySelector("b").textContent),
    };
}"""


def lines(page):
    return page.locator("#drawing .edge:not(.off):not(.off *)")


def drawn(page):
    """The edges that are on the screen, by what their tooltips say."""
    return sorted(lines(page).locator("title").all_text_contents())


def as_drawn(line):
    """An edge's ends, arrowheads and rings by the boxes that they touch, and the key's words for its kind of line."""
    return line.evaluate(_AS_DRAWN)


def point_on(line):
    """A place on the screen where nothing covers the edge."""
    return line.evaluate(_POINT_ON)


def click_edge(page, title):
    page.mouse.click(*point_on(lines(page).filter(has_text=title)))


def box_of(page, name):
    return page.locator(".node:not(.off *)", has_text=name).locator("rect").bounding_box()


def pick(page, a, b=None):
    page.select_option("#other", value="")
    page.select_option("#find", label=a)
    if b:
        page.select_option("#other", label=b)


def show_view(page, view):
    """ "final", "data", "changes", or a batch's number."""
    page.locator(f"[name=view][value={'batch' if view.isdigit() else view}] + span").click()
    if view.isdigit():
        page.locator("#batch").evaluate("(x, n) => { x.value = n; x.dispatchEvent(new Event('input')) }", view)


def saved(page, button, folder):
    """The file that a click on the button downloads."""
    if page.context.browser.browser_type.name == "firefox":
        return _saved_by_firefox(page, button, folder)
    with page.expect_download() as started:
        page.click(button)
    started.value.save_as(file := folder / started.value.suggested_filename)
    return file


def _saved_by_firefox(page, button, folder):
    """Playwright reports no download that a script starts in Firefox, so the file is taken from the disk."""
    page.click(button)
    for _ in range(50):
        page.wait_for_timeout(200)
        files = list(FIREFOX_DOWNLOADS.iterdir())
        if len(files) == 1 and files[0].stat().st_size:
            return Path(shutil.move(files[0], folder / files[0].name))
    raise AssertionError(f"{button} saved no file.")
