// Draws one variable with its causes and effects alone, at a size that can always be read.

const boxes = all("#whole .node");
const ROW_GAP = 9, HEADING = 26, PORT = 15, REACH = 120, HEAD = 11, RING = 4.2;

// An edge along a cubic curve of four points, from its first variable to its second. It mirrors `drawing.stroke`.
function strokeAlong(edge, [start, near, far, end]) {
  const { colour, dashes, width, gap, label } = edge.look, marks = [];
  const tip = (kind, [x, y], [toX, toY]) => {
    const length = Math.hypot(toX - x, toY - y), dx = (toX - x) / length, dy = (toY - y) / length, wing = gap ? 6 : 5;
    const backX = x + HEAD * dx, backY = y + HEAD * dy;
    if (kind === "-") return [x, y];
    if (kind === "o") marks.push(svg("circle", { cx: x + 5.5 * dx, cy: y + 5.5 * dy, r: RING, fill: "#fff", stroke: colour, "stroke-width": 1.6 }));
    else marks.push(svg("polygon", { points: [x, y, backX + wing * dy, backY - wing * dx, backX - wing * dy, backY + wing * dx].join(" "), fill: gap ? "#fff" : colour, stroke: gap ? colour : null, "stroke-width": 1.3 }));
    return [backX - dx, backY - dy];
  };
  const d = `M${tip(edge.mark[0], start, near)}C${near} ${far} ${tip(edge.mark[2], end, far)}`;
  const [x, y] = [0, 1].map((axis) => (start[axis] + 3 * near[axis] + 3 * far[axis] + end[axis]) / 8);
  return svg("g", { opacity: edge.doubtful ? 0.55 : null },
    svg("path", { d, fill: "none", stroke: colour, "stroke-width": width, "stroke-dasharray": dashes.join(" ") || null }),
    gap > 0 && svg("path", { d, fill: "none", stroke: "#fff", "stroke-width": gap }),
    marks,
    label && [svg("circle", { cx: x, cy: y, r: 7.5, fill: "#fff", stroke: colour }), svg("text", { x, y: y + 3.6, "text-anchor": "middle", "font-size": 10, fill: colour }, label)]);
}

// A wide invisible line under an edge, which makes it easy to hit.
const reachOf = (stroke) => svg("path", { class: "reach", d: stroke.querySelector("path").getAttribute("d") });

function sizeOf(variable) {
  const { x, y, width, height } = boxes[variable].querySelector("rect");
  return { x: x.baseVal.value, y: y.baseVal.value, width: width.baseVal.value, height: height.baseVal.value };
}

// A copy of a variable's box with its top left corner here, stretched to this size.
function boxAt(variable, left, top, width, height) {
  const own = sizeOf(variable), copy = boxes[variable].cloneNode(true);
  const spareX = (width - own.width) / 2, spareY = (height - own.height) / 2;
  filled(copy.querySelector("rect"), { x: own.x - spareX, y: own.y - spareY, width, height }, []);
  return filled(copy, { transform: `translate(${left - own.x + spareX} ${top - own.y + spareY})` }, []);
}

// Groups of boxes under headings, stacked from y = 0. A row without an edge is a chosen variable that has none.
function stacked(groups, centre) {
  const rows = [], headings = [];
  let y = 0;
  for (const [role, members] of groups) {
    headings.push([role, y + HEADING - 9]);
    y += HEADING;
    for (const edge of members) {
      const variable = edge ? otherEnd(edge, centre) : place.a === centre ? place.b : place.a, { height } = sizeOf(variable);
      rows.push({ edge, variable, top: y, height });
      y += height + ROW_GAP;
    }
  }
  return { rows, headings, height: y, linked: rows.filter((row) => row.edge), width: Math.max(0, ...rows.map((row) => sizeOf(row.variable).width), ...headings.map(([role]) => 7 * role.length)) };
}

function drawStack(stack, left, top, width, centre, curveOf) {
  const lines = stack.linked.map((row, at) => {
    const curve = curveOf(top + row.top + row.height / 2, at), { edge } = row;
    const stroke = strokeAlong(edge, edge.ends[0] === centre ? curve.reverse() : curve);
    return svg("g", { class: "edge", "data-edge": edge.number }, one(`#whole [data-edge="${edge.number}"] title`).cloneNode(true), reachOf(stroke), stroke);
  });
  const headings = stack.headings.map(([role, y]) => svg("text", { x: left, y: top + y, "font-size": 12, "font-weight": 600, fill: "#566070" }, role));
  return [headings, lines, stack.rows.map((row) => boxAt(row.variable, left, top + row.top, width, row.height))];
}

// Causes on the left and effects on the right.
function sideBySide(before, after, centre) {
  const own = sizeOf(centre), height = Math.max(own.height + 8, PORT * Math.max(before.linked.length, after.linked.length));
  const side = (stack, sign) => {
    const inner = sign * (own.width / 2 + 3), outer = sign * (own.width / 2 + REACH), middle = (inner + outer) / 2;
    return drawStack(stack, sign < 0 ? outer - 3 - stack.width : outer + 3, -(stack.height + HEADING - ROW_GAP) / 2, stack.width, centre, (y, at) => {
      const port = PORT * (at - (stack.linked.length - 1) / 2);
      return [[outer, y], [middle, y], [middle, port], [inner, port]];
    });
  };
  return [side(before, -1), side(after, 1), boxAt(centre, -own.width / 2, -height / 2, own.width, height)];
}

// For a narrow screen: causes above and effects below, each with a lane of its own on the right.
function aboveAndBelow(before, after, centre, room) {
  const own = sizeOf(centre), height = own.height + 8, width = Math.max(before.width, after.width, 60);
  const lanes = Math.max(before.linked.length, after.linked.length), lane = clamp((room - width - 50) / lanes, 7, 18);
  const side = (stack, above) => drawStack(stack, 0, above ? -stack.height - 22 : height + 8, width, centre, (y, at) => {
    const x = width + 36 + lane * (above ? stack.linked.length - 1 - at : at), end = above ? -3 : height + 3;
    return [[width + 3, y], [x, y], [x, y], [x, end]];
  });
  return [side(before, true), side(after, false), boxAt(centre, 0, 0, Math.max(own.width, width + 36 + lane * lanes), height)];
}

function drawAlone() {
  const centre = place.alone, groups = edgesByRole(centre), room = one(".stage").clientWidth - 2 * MARGIN;
  if (place.b !== null && !edges.some((edge) => joins(edge, place.a, place.b) && isDrawn(edge))) groups.push(["No edge", [null]]);
  const [causes, effects] = [["Causes", "Possible causes"], ["Effects", "Possible effects"]].map((roles) => groups.filter(([role]) => roles.includes(role)));
  const size = (side) => side.flatMap(([, members]) => members).length;
  for (const group of groups.filter((group) => !causes.includes(group) && !effects.includes(group))) (size(causes) <= size(effects) ? causes : effects).push(group);
  const [before, after] = [causes, effects].map((side) => stacked(side, centre));
  const wide = before.width + after.width + sizeOf(centre).width + 2 * REACH <= room / 0.9;
  fill(one("#part"), wide ? sideBySide(before, after, centre) : aboveAndBelow(before, after, centre, room));
  const { x, y, width, height } = one("#part").getBBox(), scale = Math.min(wide ? 1.15 : 1, room / width);
  drawing.style.minHeight = `${Math.ceil(scale * (height + 2 * MARGIN))}px`;
  const frame = drawing.getBoundingClientRect(), across = frame.width / scale, down = frame.height / scale;
  drawing.setAttribute("viewBox", `${x + (width - across) / 2} ${y + (height - down) / 2} ${across} ${down}`);
}
