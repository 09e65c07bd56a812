"""All drawing: the HTML report (`page.py`), and the graph as SVG, PNG or a notebook's output (`figures.py`).

`graph_views` picks the edges, `layout` places them, `drawing` makes shapes, and `templates/` or `png` draws those.
"""
