// Shows the reader's place, and moves it. Each move is an entry in the browser's history, so Back and reloading keep it.

const pickers = [one("#find"), one("#other")], SLIDERS = ["threshold", "strictness", "batch"];
const lines = all("#whole .edge"), isNarrow = () => matchMedia("(max-width: 820px)").matches;

function tally(drawn) {
  const count = (test) => drawn.filter(test).length, styled = (style) => count((edge) => edge.style === style);
  const total = counted(drawn.length - styled("removed"), "edge") + (place.alone === null ? "" : ` at ${nameOf(place.alone)}`);
  if (isComparing()) return `${total}: ${["added", "changed", "confirmed", "removed"].filter(styled).map((style) => `${styled(style)} ${style}`).join(", ") || "no change"}.`;
  const modelOnly = count((edge) => edge.modelOnly && !edge.doubtful), doubtful = count((edge) => edge.doubtful);
  return `${[total, modelOnly && `${modelOnly} from the language model alone`, doubtful && `${doubtful} of them doubtful`].filter(Boolean).join(", ")}.`;
}

function showControls(drawn) {
  const kinds = new Set(drawn.flatMap((edge) => [edge.style, edge.mark, edge.modelOnly && "model-only", edge.doubtful && "doubtful", edge.probability < 0.9 && "weighed", edge.look.label && "lag"]));
  for (const entry of all("[data-explains]")) entry.hidden = !kinds.has(entry.dataset.explains);
  for (const part of all("[data-for]")) part.hidden = !part.dataset.for.split(" ").includes(place.view);
  for (const button of all("[name=view]")) button.checked = button.value === place.view;
  const digits = place.strictness, pLimit = digits < 5 ? (10 ** -digits).toFixed(digits) : `1e-${digits}`;
  const values = { threshold: `${Math.round(100 * place.threshold)}%`, strictness: digits ? `(p > ${pLimit})` : "(off)", batch: place.batch };
  for (const name of SLIDERS.filter((name) => one(`#${name}`))) {
    one(`#${name}`).value = place[name];
    one(`#${name}-value`).value = values[name];
  }
  pickers[0].value = place.a ?? "";
  pickers[1].value = place.b ?? "";
  one("#count").textContent = tally(drawn);
  one("#alone").hidden = (place.alone ?? place.a ?? facts.outcome) === null;
  one("#alone").textContent = place.alone === null ? `Show ${variables[place.a ?? facts.outcome]?.name}'s causes and effects alone` : "Back to the whole graph";
  one("#zoom").hidden = place.alone !== null;
}

function showPicture() {
  const { a, b, alone } = place, isPicked = (edge) => (b === null ? edge.ends.includes(a) : joins(edge, a, b));
  for (const edge of edges) lines[edge.number].classList.toggle("off", !isDrawn(edge));
  one("#whole").classList.toggle("off", alone !== null);
  one(".stage").classList.toggle("alone", alone !== null);
  if (alone === null) {
    fill(one("#part"));
    drawing.style.minHeight = "";
    reframe();
  } else {
    one("#too-small").hidden = true;
    drawAlone();
  }
  const near = new Set([a, b, ...edges.filter((edge) => isDrawn(edge) && isPicked(edge)).flatMap((edge) => edge.ends)]);
  const fading = a !== null && alone === null;
  for (const line of all("#drawing .edge")) {
    const edge = edges[line.dataset.edge];
    line.classList.toggle("chosen", b !== null && isPicked(edge) && (place.edge ?? edge.number) === edge.number);
    line.classList.toggle("dim", fading && !isPicked(edge));
  }
  for (const box of all("#drawing .node")) {
    const variable = Number(box.dataset.node);
    box.classList.toggle("chosen", [a, b, alone].includes(variable));
    box.classList.toggle("dim", fading && !near.has(variable));
  }
}

function show() {
  showControls(edges.filter((edge) => isDrawn(edge) && (place.alone === null || edge.ends.includes(place.alone))));
  showPicture();
  showPanel();
}

const snapshot = () => ({ result: STORE, place, camera, open: foldable.map((part) => part.hasAttribute("open")) });
const remember = () => ifAllowed(() => history.replaceState(snapshot(), ""));

function restore(saved) {
  if (!saved?.place || saved.result !== STORE) return;
  place = saved.place;
  Object.assign(camera, saved.camera);
  foldable.forEach((part, at) => part.toggleAttribute("open", saved.open[at]));
}

function move(change, { lasting = true } = {}) {
  const next = { ...place, ...change };
  if (JSON.stringify(next) === JSON.stringify(place)) return;
  if (lasting) remember();
  place = next;
  if (lasting) ifAllowed(() => history.pushState(snapshot(), ""));
  show();
  if (lasting) one("#details").scrollTop = 0;
}

// Where the whole graph's names are too small to read, what is chosen from outside the picture is drawn alone.
function choose({ a = null, b = null, edge = null, ...change }, inPicture = false) {
  const small = camera.fitted < LEGIBLE && a !== null && (!inPicture || (b === null && camera.scale < LEGIBLE));
  const staying = a === null || (b !== null && [a, b].includes(place.alone));
  const alone = staying ? place.alone : small || place.alone !== null ? a : null;
  if (!inPicture && a !== null) camera.zoomed = false;
  move({ a, b, edge, alone, ...change });
}

const choiceOf = (edge) => ({ a: edge.ends[1], b: edge.ends[0], edge: edge.number });

// The control that opened the panel, and how far the page was scrolled then.
let opener = null;

function close() {
  if (place.a === null) return;
  choose({});
  if (opener?.control.isConnected) {
    opener.control.focus({ preventScroll: true });
    scrollTo(0, opener.scroll);
  } else pickers[0].focus({ preventScroll: true });
  opener = null;
}

// On a narrow screen the panel lies under the picture, and its first lines are brought into sight.
function revealPanel() {
  const lacking = one("#details").getBoundingClientRect().top + 220 - innerHeight;
  if (isNarrow() && lacking > 0) scrollBy(0, lacking);
}

drawing.addEventListener("click", (event) => {
  if (travelled > DRAG) return;
  const { edge, node } = event.target.closest(".edge, .node")?.dataset ?? {}, before = place.alone;
  opener = null;
  choose(edge ? choiceOf(edges[edge]) : node ? { a: Number(node) } : {}, true);
  if (place.alone !== before) one(".stage").scrollIntoView({ block: "nearest" });
  else if (place.a !== null) revealPanel();
});
addEventListener("click", (event) => {
  const link = event.target.closest?.(".link:is([data-edge], [data-a], [data-batch])");
  if (!link) return;
  const { edge, a, b, batch, view = place.view } = link.dataset, number = (text) => (text ? Number(text) : null);
  const inPanel = Boolean(link.closest("#details"));
  if (!inPanel) opener = { control: link, scroll: scrollY };
  const sliders = inPanel ? {} : { threshold: START.threshold, strictness: START.strictness };
  choose({ ...(edge ? choiceOf(edges[edge]) : { a: number(a), b: number(b) }), view, batch: number(batch) ?? place.batch, ...sliders });
  one("#details").focus({ preventScroll: true });
  one(isNarrow() && !batch ? "#details" : "#graph").scrollIntoView({ block: inPanel && !isNarrow() ? "nearest" : "start" });
});
for (const picker of pickers) {
  const sorted = [...variables.keys()].sort((x, y) => nameOf(x).localeCompare(nameOf(y), "en", { numeric: true }));
  picker.append(...sorted.map((variable) => html("option", { value: variable }, nameOf(variable))));
  picker.addEventListener("change", () => {
    const [a = null, b = null] = new Set(pickers.filter((each) => each.value).map((each) => Number(each.value)));
    opener = { control: picker, scroll: scrollY };
    choose(pickers[0].value || picker === pickers[1] ? { a, b } : {});
    if (b !== null) revealPanel();
  });
}
for (const button of all("[name=view]")) button.addEventListener("change", () => move({ view: button.value, edge: null }));
for (const name of SLIDERS) one(`#${name}`)?.addEventListener("input", (event) => move({ [name]: Number(event.target.value), edge: null }, { lasting: false }));
one("#alone").addEventListener("click", () => move({ alone: place.alone === null ? place.a ?? facts.outcome : null }));
one("#close").addEventListener("click", close);
addEventListener("keydown", (event) => event.key === "Escape" && close());

// A link to a section makes an entry without a place, which then takes the present one.
addEventListener("popstate", (event) => {
  restore(event.state);
  show();
  remember();
});
let pending;
for (const kind of ["click", "input", "wheel", "pointerup", "keyup"]) {
  addEventListener(kind, () => {
    clearTimeout(pending);
    pending = setTimeout(remember, 250);
  }, { passive: true });
}
addEventListener("beforeunload", () => void remember());
let stageWidth;
new ResizeObserver(([{ contentRect }]) => {
  if (place.alone === null) reframe();
  else if (contentRect.width !== stageWidth) requestAnimationFrame(showPicture);
  stageWidth = contentRect.width;
}).observe(one(".stage"));

for (const line of lines) line.querySelector("title").after(reachOf(line));
reframe();
restore(history.state);
show();
showCorrections();
showCommand();
