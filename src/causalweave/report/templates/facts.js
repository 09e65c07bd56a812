// What `facts.py` wrote, the reader's place in it, and small tools for building the page.

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const facts = JSON.parse(one("#facts").dataset.json), shared = facts.shared;
const variables = facts.variables.map(([name, description, about]) => ({ name, description, about: shared[about] }));
const nameOf = (number) => variables[number].name;
const edges = facts.edges.map((edge, number) => {
  const from = shared[edge.from], to = nameOf(edge.ends[1]), written = `${from} ${facts.paths.symbols[edge.mark]} ${to}`;
  return { ...edge, ...shared[edge.told], number, from, to, written, claim: shared[edge.claim], look: shared[edge.look] };
});

// `a` and `b` are the chosen variables, `edge` is the chosen edge, and `alone` is the variable that is drawn alone.
const NOTHING_CHOSEN = { a: null, b: null, edge: null };
const START = { view: "final", batch: Number(one("#batch")?.max), threshold: 0.5, strictness: 0, alone: null, ...NOTHING_CHOSEN };
let place = START;

const isComparing = () => place.view === "changes" || place.view === "batch";
const isInView = (edge) => edge.views.includes(place.view === "batch" ? String(place.batch) : place.view);
const joins = (edge, a, b) => edge.ends.includes(a) && edge.ends.includes(b);
const otherEnd = (edge, end) => edge.ends[edge.ends[0] === end ? 1 : 0];

// At one half the slider shows the graph exactly. Above that it takes edges out, and below it lets doubtful ones in.
function isDrawn(edge) {
  if (!isInView(edge) || isComparing()) return isInView(edge);
  if (edge.probability === undefined) return (edge.p ?? 0) <= 10 ** -place.strictness;
  const adding = place.threshold < START.threshold, enough = edge.probability >= place.threshold;
  return edge.doubtful ? adding && enough : enough || place.threshold <= START.threshold;
}

function viewName() {
  return place.view === "batch" ? `After batch ${place.batch}` : one(`[name=view][value=${place.view}] + span`)?.textContent ?? "Final graph";
}

// What an edge makes of its other end, for one variable: the heading under which that end is listed.
const ROLES = ["Causes", "Possible causes", "Effects", "Possible effects", "Linked, direction open", "Share a hidden cause", "Doubtful, not in the graph", "Removed"];

function roleOf(edge, variable) {
  if (edge.style === "removed") return "Removed";
  if (edge.doubtful) return "Doubtful, not in the graph";
  const into = edge.ends[1] === variable;
  if (edge.mark === "-->") return into ? "Causes" : "Effects";
  if (edge.mark === "o->") return into ? "Possible causes" : "Possible effects";
  return edge.mark === "<->" ? "Share a hidden cause" : "Linked, direction open";
}

// A variable's drawn edges as [role, edges], surest first.
function edgesByRole(variable) {
  const own = edges.filter((edge) => edge.ends.includes(variable) && isDrawn(edge));
  own.sort((x, y) => (y.probability ?? 0) - (x.probability ?? 0) || (x.p ?? 0) - (y.p ?? 0));
  return ROLES.map((role) => [role, own.filter((edge) => roleOf(edge, variable) === role)]).filter(([, found]) => found.length);
}

// Children that are strings become text, so no name is ever read as markup.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const fill = (element, ...children) => (element.replaceChildren(), filled(element, {}, children));
const paragraph = (text, kind) => text && html("p", { class: kind }, text);
const counted = (count, noun) => `${count || "No"} ${noun}${count === 1 ? "" : "s"}`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);

// A browser may refuse storage or history to a file. The page then works without them.
function ifAllowed(action) {
  try {
    return action();
  } catch {
    return null;
  }
}
