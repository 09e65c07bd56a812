"use strict";

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const drawing = one("#drawing"), edges = all(".edge"), nodes = all(".node");
const threshold = one("#threshold"), strictness = one("#strictness"), batch = one("#batch"), finder = one("#find");
const IN_GRAPH = 0.5, LARGEST_FIT = 1.35, LEGIBLE = 0.65, MOST_ZOOM = 3, MARGIN = 16, DRAG = 5;

// The camera: the point of the drawing that is at the centre, and pixels per unit.

const camera = { x: 0, y: 0, scale: 1, fitted: 1, zoomed: false };
const isShown = (edge) => !edge.classList.contains("off");
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const whole = (({ x, y, width, height }) => ({ x, y, width, height }))(drawing.viewBox.baseVal);

function look(x, y, scale) {
  const { width, height } = drawing.getBoundingClientRect();
  camera.x = clamp(x, whole.x, whole.x + whole.width);
  camera.y = clamp(y, whole.y, whole.y + whole.height);
  camera.scale = scale;
  camera.zoomed = scale > 1.001 * camera.fitted;
  drawing.classList.toggle("zoomed", camera.zoomed);
  const across = width / scale, down = height / scale;
  if (across && down) drawing.setAttribute("viewBox", `${camera.x - across / 2} ${camera.y - down / 2} ${across} ${down}`);
}

function framing(shapes) {
  const boxes = shapes.map((shape) => shape.getBBox()), { width, height } = drawing.getBoundingClientRect();
  const left = Math.min(...boxes.map((box) => box.x)), right = Math.max(...boxes.map((box) => box.x + box.width));
  const top = Math.min(...boxes.map((box) => box.y)), bottom = Math.max(...boxes.map((box) => box.y + box.height));
  const scale = Math.min(LARGEST_FIT, width / (right - left + 2 * MARGIN), height / (bottom - top + 2 * MARGIN));
  return [(left + right) / 2, (top + bottom) / 2, scale];
}

function fit() {
  const [x, y, scale] = framing([...nodes, ...edges.filter(isShown)]);
  camera.fitted = scale;
  look(x, y, scale);
}

// The point under `at`, a place on the screen, stays there.
function zoom(factor, at) {
  const scale = Math.min(camera.scale * factor, MOST_ZOOM), frame = drawing.getBoundingClientRect();
  if (scale <= camera.fitted) return fit();
  const shift = at ? 1 / camera.scale - 1 / scale : 0, { x, y } = at ?? frame;
  look(camera.x + (x - frame.x - frame.width / 2) * shift, camera.y + (y - frame.y - frame.height / 2) * shift, scale);
}

// On a phone the evidence slides over the lower part of the screen.
const isSheet = () => getComputedStyle(one("#details")).position === "fixed";

// Moves only where names are too small to read, or the shapes may lie out of sight.
function approach(shapes) {
  if (isSheet()) drawing.scrollIntoView();
  else one("#graph").scrollIntoView({ block: "nearest" });
  if (!camera.zoomed && camera.scale > LEGIBLE) return;
  const [x, y, scale] = framing(shapes);
  if (scale > camera.fitted) look(x, y, Math.min(scale, Math.max(1, camera.fitted)));
  else fit();
}

// Dragging and pinching

const pointers = new Map();
let travelled = 0;

function grip() {
  const [first, second = first] = pointers.values();
  return { x: (first.x + second.x) / 2, y: (first.y + second.y) / 2, spread: Math.hypot(first.x - second.x, first.y - second.y) };
}

drawing.addEventListener("pointerdown", (event) => {
  if (event.button) return;
  if (!pointers.size) travelled = 0;
  pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
});
addEventListener("pointermove", (event) => {
  if (!pointers.has(event.pointerId)) return;
  const before = grip();
  pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
  const now = grip(), dx = now.x - before.x, dy = now.y - before.y;
  travelled += Math.hypot(dx, dy);
  if (camera.zoomed || event.pointerType === "mouse") look(camera.x - dx / camera.scale, camera.y - dy / camera.scale, camera.scale);
  if (before.spread && now.spread) zoom(now.spread / before.spread, now);
});
for (const ending of ["pointerup", "pointercancel"]) addEventListener(ending, (event) => pointers.delete(event.pointerId));
// The wheel alone scrolls the page. A trackpad's pinch arrives as a wheel with Ctrl.
drawing.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(Math.exp(-clamp(event.deltaY, -25, 25) / 100), { x: event.clientX, y: event.clientY });
}, { passive: false });
one("#zoom-in").addEventListener("click", () => zoom(1.4));
one("#zoom-out").addEventListener("click", () => zoom(1 / 1.4));
one("#fit").addEventListener("click", fit);
const reframe = () => (camera.zoomed ? look(camera.x, camera.y, camera.scale) : fit());
new ResizeObserver(reframe).observe(one(".stage"));

// Views

// At one half the slider shows the graph exactly. Above that it takes edges out, and below it lets doubtful ones in.
function passes(edge) {
  if (strictness) return Number(edge.dataset.p ?? 0) <= 10 ** -strictness.value;
  const least = threshold ? Number(threshold.value) : IN_GRAPH, probability = Number(edge.dataset.probability ?? 1);
  if ("doubtful" in edge.dataset) return least < IN_GRAPH && probability >= least;
  return least <= IN_GRAPH || probability >= least;
}

const pLimit = (digits) => (digits ? `≤ ${digits < 5 ? (10 ** -digits).toFixed(digits) : `1e-${digits}`}` : "any");

function tally(shown, comparing) {
  const count = (test) => shown.filter(test).length, styled = (style) => count((edge) => edge.dataset.style === style);
  const standing = shown.length - styled("removed"), doubtful = count((edge) => "doubtful" in edge.dataset);
  const total = `${standing || "No"} ${standing === 1 ? "edge" : "edges"}`;
  if (comparing) return `${total}: ${["added", "changed", "removed"].map((style) => `${styled(style)} ${style}`).join(", ")}.`;
  const modelOnly = count((edge) => "support" in edge.dataset && !("doubtful" in edge.dataset));
  const parts = [total, modelOnly && `${modelOnly} from the language model alone`, doubtful && `${doubtful} of them doubtful`];
  return `${parts.filter(Boolean).join(", ")}.`;
}

function refresh() {
  const view = one("[name=view]:checked")?.value ?? "final", name = view === "batch" ? batch.value : view;
  const comparing = view === "changes" || view === "batch";
  for (const edge of edges) edge.classList.toggle("off", !(edge.dataset.views.split(" ").includes(name) && (comparing || passes(edge))));
  const shown = edges.filter(isShown), inUse = new Set(shown.flatMap((edge) => [edge.dataset.style, edge.dataset.mark, edge.dataset.support]));
  for (const entry of all("[data-explains]")) entry.hidden = !inUse.has(entry.dataset.explains);
  for (const part of all("[data-for]")) part.hidden = !part.dataset.for.split(" ").includes(view);
  if (threshold) one("#threshold-value").value = `${Math.round(100 * threshold.value)}%`;
  if (strictness) one("#strictness-value").value = pLimit(Number(strictness.value));
  if (batch) one("#batch-value").value = batch.value;
  one("#count").textContent = tally(shown, comparing);
  choose(chosen);
}

function showView(view) {
  const button = one(`[name=view][value=${view}]`);
  if (button) button.checked = true;
  refresh();
}

for (const control of all(".controls input")) control.addEventListener("input", refresh);

// What is chosen: { pair } or { node }, by number, or nothing.

let chosen = {};
const endsOf = (edge) => edge.dataset.ends.split(" ");

// Returns the shapes that it picks out.
function choose(choice) {
  chosen = choice;
  const { pair, node } = choice, template = one(pair ? `#pair-${pair}` : `#node-${node}`);
  const picked = edges.filter((edge) => isShown(edge) && (edge.dataset.pair === pair || endsOf(edge).includes(node)));
  const near = new Set([...picked.flatMap(endsOf), ...(template?.dataset.ends.split(" ") ?? [])]);
  for (const edge of edges) mark(edge, picked.includes(edge) && !node, template && !picked.includes(edge));
  for (const box of nodes) mark(box, box.dataset.node === node, template && !near.has(box.dataset.node));
  one("#evidence").replaceChildren(template ? template.content.cloneNode(true) : "");
  one("#evidence .links")?.replaceChildren(...picked.map(linkTo));
  one("#details").hidden = !template;
  finder.value = node ?? "";
  return [...near].map((number) => nodes[number]);
}

function mark(shape, isChosen, isDim) {
  shape.classList.toggle("chosen", isChosen);
  shape.classList.toggle("dim", Boolean(isDim));
}

function linkTo(edge) {
  const item = document.createElement("li"), button = item.appendChild(document.createElement("button"));
  button.className = "link";
  button.dataset.open = edge.dataset.pair;
  button.textContent = edge.querySelector("title").textContent;
  return item;
}

function reveal(choice) {
  approach(choose(choice));
  one("#details").scrollTop = 0;
}

drawing.addEventListener("click", (event) => {
  if (travelled > DRAG) return;
  const { pair, node } = event.target.closest(".edge, .node")?.dataset ?? {};
  const shapes = choose({ pair, node });
  if (shapes.length && (isSheet() || camera.scale < LEGIBLE)) approach(shapes);
  one("#details").scrollTop = 0;
});
addEventListener("click", (event) => {
  const link = event.target.closest?.(".link");
  if (!link) return;
  if (link.dataset.batch) {
    batch.value = link.dataset.batch;
    showView("batch");
    one("#graph").scrollIntoView({ block: "nearest" });
    return;
  }
  if (link.closest("table, figure")) showView("final");
  reveal({ pair: link.dataset.open, node: link.dataset.find });
  one("#close").focus({ preventScroll: true });
});
finder.addEventListener("change", () => (finder.value ? reveal({ node: finder.value }) : choose({})));
one("#close").addEventListener("click", () => choose({}));
addEventListener("keydown", (event) => event.key === "Escape" && choose({}));

refresh();
fit();
