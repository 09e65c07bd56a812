// The panel beside the graph: the account of a pair of variables, or one variable's causes and effects.

const MOST_INDIRECT = 12;
const sample = (edge) => svg("svg", { class: "sample", viewBox: "0 0 52 16", "aria-hidden": "true" }, strokeAlong(edge, [[2, 8], [18, 8], [34, 8], [50, 8]]));
const doubtsOf = (edge) => edge.doubts.length > 0 && `${capital(edge.doubts.join("; "))}.`;

function bar(label, chance) {
  return chance && html("div", { class: "bar" }, html("span", {}, label), html("b", {}, chance), html("i", {}, html("i", { style: `width:${chance}` })));
}

// The twin of `OpenPathFinder.open_paths`: the shortest paths with no collider that share no inner variable.
function openPaths(start, end) {
  const found = [], used = new Set();
  const shortest = () => {
    const waiting = [{ path: [start], marks: [], descending: false }], seen = new Set([`${start} false`]);
    for (const { path, marks, descending } of waiting) {
      for (const [other, mark] of facts.neighbours[path.at(-1)]) {
        if (used.has(other) || path.includes(other) || (descending && mark[0] === "<")) continue;
        const next = { path: [...path, other], marks: [...marks, mark], descending: descending || mark[2] === ">" };
        if (other === end) return next;
        if (!seen.has(`${other} ${next.descending}`)) waiting.push(next);
        seen.add(`${other} ${next.descending}`);
      }
    }
    return null;
  };
  for (let next; found.length < facts.paths.most && (next = shortest()); ) {
    const { path, marks } = next, forked = new Set(marks).size === 2 && marks.includes("-->") && marks.includes("<--");
    const written = nameOf(start) + marks.map((mark, at) => ` ${facts.paths.symbols[mark]} ${nameOf(path[at + 1])}`).join("");
    found.push(forked ? `${written} (common cause: ${nameOf(path[marks.indexOf("-->")])})` : written);
    for (const inner of path.slice(1, -1)) used.add(inner);
  }
  return found;
}

function aboutEdge(edge) {
  const verb = edge.doubtful ? "If it were there, it would say" : edge.style === "removed" ? "It said" : "This graph says";
  return html("article", { "data-edge": edge.number },
    html("h2", {}, edge.written),
    paragraph(edge.standing, "hint"),
    !isDrawn(edge) && paragraph("The slider hides this edge at present.", "hint"),
    html("p", { class: "claim" }, `${verb}: `, html("b", {}, edge.claim), "."),
    doubtsOf(edge) && html("p", { class: "caution" }, html("b", {}, "Reasons to doubt it. "), doubtsOf(edge)),
    bar(edge.mark === "<->" ? "Chance of this link" : "Chance of a direct link", edge.chances[0]),
    paragraph(edge.link, "why-link"),
    bar(`If so, chance that it runs from ${edge.from} to ${edge.to}`, edge.chances[1]),
    edge.direction && html("p", { class: "entry why-direction" }, sample(edge), html("span", {}, edge.direction)));
}

function aboutPair(a, b) {
  const [why, withoutPaths, sections] = shared[facts.pairs[`${Math.min(a, b)} ${Math.max(a, b)}`] ?? facts.usual];
  const between = edges.filter((edge) => joins(edge, a, b)), final = between.filter((edge) => edge.views.includes("final") && !edge.doubtful);
  const here = between.filter((edge) => isInView(edge) && (!edge.doubtful || isDrawn(edge)));
  here.sort((x, y) => (y.number === place.edge) - (x.number === place.edge));
  const paths = final.length ? [] : openPaths(a, b), absent = !final.length && html("div", { class: "why-not" },
    why.map((line) => paragraph(shared[line])),
    paragraph(paths.length ? facts.paths.sentence.replace("{paths}", () => paths.join("; ")) : shared[withoutPaths]));
  const differs = !["final", "changes"].includes(place.view) || (here.length > 0 && !final.length);
  return [
    here.length ? here.map(aboutEdge) : [html("h2", {}, `${nameOf(a)} and ${nameOf(b)}`), paragraph("This graph has no edge between them.", "claim")],
    differs && [html("h3", {}, "In the final graph"), final.length ? final.map((edge) => html("p", {}, linkTo(edge, edge.written, "final"))) : paragraph("No edge.")],
    absent,
    correctionButtons(a, b, here[0]),
    sections.map(([heading, ...lines]) => [html("h3", {}, shared[heading]), lines.map((line) => paragraph(shared[line]))]),
    html("h3", {}, "The two variables"),
    [a, b].map((end) => html("p", {}, html("button", { class: "link", "data-a": end }, nameOf(end)), variables[end].description && `: ${variables[end].description}`)),
  ];
}

const linkTo = (edge, text, view) => html("button", { class: "link", "data-edge": edge.number, "data-view": view }, text);

// The variables that reach this one (side 0), or that it reaches (side 1), only through others; nearest first.
function indirect(variable, side) {
  const arrows = edges.filter((edge) => isDrawn(edge) && edge.mark === "-->" && !edge.doubtful && edge.style !== "removed");
  const next = (from) => arrows.filter((edge) => edge.ends[1 - side] === from).map((edge) => edge.ends[side]);
  const direct = new Set([variable, ...next(variable)]), found = new Set(direct);
  for (const reached of found) for (const further of next(reached)) found.add(further);
  const names = [...found].filter((other) => !direct.has(other)).map(nameOf), rest = names.length - MOST_INDIRECT;
  return names.length > 0 && paragraph(`Through ${side ? "these it also affects" : "these it is also affected by"} ${names.slice(0, MOST_INDIRECT).join(", ")}${rest > 0 ? ` and ${rest} more` : ""}.`, "note");
}

function aboutVariable(variable) {
  const { name, description, about } = variables[variable], groups = new Map(edgesByRole(variable));
  const item = (edge) => {
    const other = otherEnd(edge, variable), lag = Number(edge.look.label);
    return html("li", {},
      html("span", { class: "row" }, linkTo(edge, nameOf(other) + (lag ? `, delay ${lag}` : "")), edge.chances[2] && html("span", {}, `${edge.chances[2]} likely`)),
      variables[other].description && html("span", {}, variables[other].description),
      edge.decidedBy && edge.decider !== "open" && html("span", { class: "note" }, `Direction decided by ${edge.decidedBy}.`),
      doubtsOf(edge) && html("span", { class: "note doubt" }, doubtsOf(edge)));
  };
  return [
    html("h2", {}, name), paragraph(description), paragraph(about, "note"),
    ROLES.filter((role) => groups.has(role) || role === "Causes" || role === "Effects").map((role) => [
      html("h3", {}, role),
      groups.has(role) ? html("ul", { class: "links", "data-role": role }, groups.get(role).map(item)) : paragraph("None in this graph.", "note"),
      (role === "Causes" || role === "Effects") && indirect(variable, Number(role === "Effects")),
    ]),
  ];
}

// With nothing chosen, the panel is about the variable that is drawn alone, or else the outcome.
function showPanel() {
  const chosen = place.a !== null, variable = place.a ?? place.alone ?? facts.outcome;
  one("#close").hidden = !chosen;
  fill(one("#evidence"),
    !chosen && paragraph("Select an edge or a variable, or pick any two variables, to see the evidence.", "hint"),
    variable !== null && paragraph(viewName(), "eyebrow"),
    place.b !== null ? aboutPair(place.a, place.b) : variable !== null && aboutVariable(variable));
}
