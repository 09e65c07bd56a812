// A reader's corrections, merged with the knowledge that the result already had, and the command that applies them.
//
// A correction is { require: [cause, effect] }, { forbid: [cause, effect] }, { unlink: [a, b] } or { confound: [a, b] }.
// To settle a conflict with the earlier knowledge it may be { release: [cause, effect] } or { unorder: [variable] }.

const { knowledge: earlierKnowledge, file: knowledgeFile, command } = facts.rerun;
const lagged = new Map(Object.entries(facts.lagged ?? {}));
const columnOf = (name) => (lagged.has(name) ? nameOf(lagged.get(name)[0]) : name);
const sameArrow = (x, y) => x[0] === y[0] && x[1] === y[1];
const samePair = (x, y) => sameArrow(x, y) || sameArrow(x, [y[1], y[0]]);
const kindOf = (correction) => Object.keys(correction)[0], namesOf = (correction) => Object.values(correction)[0];
const sameCorrection = (x, y) => kindOf(x) === kindOf(y) && (["unlink", "confound"].includes(kindOf(x)) ? samePair : sameArrow)(namesOf(x), namesOf(y));

// Corrections outlive the tab, under a checksum of the result, so that no other report takes them up.
const STORE = `causalweave ${[...one("#facts").dataset.json].reduce((sum, letter) => (Math.imul(sum, 31) + letter.codePointAt(0)) | 0, 0)}`;
let corrections = ifAllowed(() => JSON.parse(localStorage.getItem(STORE))) ?? [];

function describe(correction) {
  const [x, y] = namesOf(correction);
  return {
    require: `${x} → ${y} is required`,
    forbid: `${x} → ${y} is forbidden`,
    unlink: `${x} and ${y} have no direct link${facts.lagged ? ", at any lag" : ""}`,
    confound: `${x} and ${y} only share an unmeasured cause`,
    release: `${x} → ${y} is no longer required`,
    unorder: `${x} is taken out of the stages`,
  }[kindOf(correction)];
}

// A later word on a pair replaces an earlier one. On a series, "no link" speaks for every lag.
function replaces(later, earlier) {
  const kinds = [later, earlier].map((correction) => kindOf(correction).replace("confound", "unlink"));
  if (!kinds.every((kind) => ["require", "forbid", "unlink"].includes(kind))) return false;
  const [x, y] = [later, earlier].map((correction) => namesOf(correction).map((name) => (kinds.includes("unlink") ? columnOf(name) : name)));
  return samePair(x, y);
}

function toggleCorrection(correction) {
  const made = corrections.some((other) => sameCorrection(other, correction));
  corrections = corrections.filter((other) => !sameCorrection(other, correction) && (made || !replaces(correction, other)));
  if (!made) corrections.push(correction);
  ifAllowed(() => (corrections.length ? localStorage.setItem(STORE, JSON.stringify(corrections)) : localStorage.removeItem(STORE)));
  showCorrections();
  showPanel();
}

// The knowledge with the corrections applied, and for each of those the earlier rules that it overrides.
function merged() {
  const knowledge = structuredClone(earlierKnowledge), overridden = new Map();
  for (const correction of corrections) {
    const kind = kindOf(correction), names = namesOf(correction), reverse = [names[1], names[0]], lost = [];
    const drop = (key, test) => {
      lost.push(...knowledge[key].filter(test).map((arrow) => `${arrow.join(" → ")} was ${key}`));
      knowledge[key] = knowledge[key].filter((arrow) => !test(arrow));
    };
    const add = (key, arrow, same = sameArrow) => knowledge[key].some((other) => same(other, arrow)) || knowledge[key].push(arrow);
    if (kind === "require") {
      drop("forbidden", (arrow) => sameArrow(arrow, names));
      drop("required", (arrow) => sameArrow(arrow, reverse));
      add("required", names);
    } else if (kind === "forbid") {
      drop("required", (arrow) => sameArrow(arrow, names));
      add("forbidden", names);
    } else if (kind === "unlink" || kind === "confound") {
      drop("required", (arrow) => samePair(arrow.map(columnOf), names));
      for (const arrow of [names, reverse]) add("forbidden", arrow);
      if (kind === "confound") add("confounded", names, samePair);
    } else if (kind === "release") knowledge.required = knowledge.required.filter((arrow) => !sameArrow(arrow, names));
    else knowledge.tiers = knowledge.tiers.map((tier) => tier.filter((name) => name !== names[0]));
    overridden.set(correction, lost);
  }
  return { knowledge: { ...knowledge, tiers: knowledge.tiers.filter((tier) => tier.length) }, overridden };
}

// The shortest loop of required arrows and stages through one of the reader's arrows, as steps; or null.
function findLoop({ tiers, required }) {
  const stage = new Map(tiers.flatMap((tier, at) => tier.map((name) => [name, at])));
  for (const arrow of corrections.map((correction) => correction.require).filter(Boolean).reverse()) {
    const routes = new Map([[arrow[1], [{ arrow }]]]);
    for (const [name, route] of routes) {
      if (name === arrow[0]) return route;
      const later = stage.has(name) ? tiers.slice(stage.get(name) + 1).flat() : [];
      const steps = [...required.filter(([cause]) => cause === name).map((arrow) => ({ arrow })), ...later.map((next) => ({ arrow: [name, next], staged: true }))];
      for (const step of steps) if (!routes.has(step.arrow[1])) routes.set(step.arrow[1], [...route, step]);
    }
  }
  return null;
}

function aboutConflict(loop) {
  const button = (text, correction) => html("button", { click: () => toggleCorrection(correction) }, text);
  const told = loop.map(({ arrow: [x, y], staged }) => (staged ? `your earlier knowledge puts ${x} in a stage before ${y}` : `${x} → ${y} is required`));
  const remedies = loop.flatMap(({ arrow, staged }) => {
    if (staged) return arrow.map((name) => button(`Take ${name} out of the stages`, { unorder: [name] }));
    const own = corrections.find((correction) => sameCorrection(correction, { require: arrow }));
    return button(`${own ? "Undo" : "Stop requiring"} ${arrow.join(" → ")}`, own ?? { release: arrow });
  });
  return [paragraph(`These cannot all hold, since they make a loop: ${told.join("; ")}. Give one up before saving.`), html("div", { class: "choices" }, remedies)];
}

// The buttons under a pair's account. `edge` is the edge that the panel leads with, if it has one.
function correctionButtons(a, b, edge) {
  const [x, y] = edge ? [edge.from, edge.to] : [nameOf(a), nameOf(b)], pair = [nameOf(a), nameOf(b)];
  const arrow = (verb, cause, effect) => [`${verb} ${cause} → ${effect}`, { require: [cause, effect] }];
  const button = ([text, correction]) => html("button", {
    "aria-pressed": String(corrections.some((other) => sameCorrection(other, correction))),
    "data-correction": JSON.stringify(correction),
    click: () => {
      toggleCorrection(correction);
      all("[data-correction]").find((other) => other.dataset.correction === JSON.stringify(correction))?.focus({ preventScroll: true });
    },
  }, text);
  const standing = edge && !edge.doubtful && edge.style !== "removed";
  let choices = [arrow(standing ? "Direct" : "Add", x, y), arrow(standing ? "Direct" : "Add", y, x)];
  if (lagged.has(x)) choices = [arrow(standing ? "Confirm" : "Add", x, y), [`Forbid ${x} → ${y}`, { forbid: [x, y] }]];
  else if (standing && edge.mark === "-->") choices = [arrow("Confirm", x, y), arrow("Reverse to", y, x)];
  choices.push([`Forbid any link${facts.lagged ? ", at any lag" : ""}`, { unlink: pair }], ["They only share an unmeasured cause", { confound: pair }]);
  const delayed = [...lagged].filter(([name, [column]]) => name !== x && [a, b].includes(column)).map(([name, [column]]) => arrow("Require", name, nameOf(column === a ? b : a)));
  const loop = findLoop(merged().knowledge);
  return [
    html("h3", {}, "Know better? Correct it"),
    html("div", { class: "choices" }, choices.map(button)),
    delayed.length > 0 && html("details", { open: delayed.some(([, correction]) => corrections.some((other) => sameCorrection(other, correction))) ? "" : null }, html("summary", {}, "With a delay"), html("div", { class: "choices" }, delayed.map(button))),
    loop && html("div", { class: "caution" }, aboutConflict(loop)),
    corrections.length > 0 && html("p", {}, html("a", { href: "#corrections" }, `Save ${counted(corrections.length, "correction")} and run again`)),
  ];
}

// JSON's strings are TOML's too, but for the one control character that JSON leaves as it is.
function asToml(knowledge) {
  const row = (names) => `    [${names.map((name) => JSON.stringify(name).replaceAll("\x7f", "\\u007f")).join(", ")}],\n`;
  const lists = Object.entries(knowledge).filter(([, rows]) => rows.length);
  return `# Knowledge for causalweave, with the corrections made in its report.\n${lists.map(([key, rows]) => `${key} = [\n${rows.map(row).join("")}]\n`).join("")}`;
}

// For a POSIX shell, or on Windows for PowerShell, which also takes curly quotes for straight ones.
function quoted(word) {
  if (/^[\w+=:./-]+$/.test(word)) return word;
  return `'${navigator.platform.startsWith("Win") ? word.replace(/['‘’‚‛]/g, "$&$&") : word.replaceAll("'", "'\\''")}'`;
}

const pathBoxes = new Map();

function showCommand() {
  const word = ([text, file, label]) => {
    const path = label ? pathBoxes.get(`${label} ${file}`).value : file;
    return quoted(text + (!text && path.startsWith("-") ? `./${path}` : path));
  };
  one("#command").textContent = command.map(word).join(" ");
  one("#copy").textContent = "Copy the command";
}

function showCorrections() {
  const { knowledge, overridden } = merged(), loop = findLoop(knowledge);
  one("#no-corrections").hidden = corrections.length > 0;
  one("#some-corrections").hidden = !corrections.length;
  fill(one("#corrected"), corrections.map((correction) => html("li", {},
    html("b", {}, `${describe(correction)}. `),
    overridden.get(correction).length > 0 && `This overrides your earlier knowledge: ${overridden.get(correction).join("; ")}. `,
    html("button", { class: "link", click: () => toggleCorrection(correction) }, "Undo"))));
  fill(one("#conflict"), loop && aboutConflict(loop)).hidden = !loop;
  one("#save-knowledge").disabled = Boolean(loop);
}

for (const [, file, label] of command) {
  if (!label || pathBoxes.has(`${label} ${file}`)) continue;
  pathBoxes.set(`${label} ${file}`, html("input", { value: file, spellcheck: "false", autocapitalize: "off", input: showCommand }));
  one("#paths").append(html("label", {}, html("span", {}, label), pathBoxes.get(`${label} ${file}`)));
}
one("#save-knowledge").textContent = `Save ${knowledgeFile}`;
one("#save-knowledge").addEventListener("click", () => download(knowledgeFile, new Blob([asToml(merged().knowledge)], { type: "application/toml" })));
one("#copy").addEventListener("click", async () => {
  getSelection().selectAllChildren(one("#command"));
  const copied = await navigator.clipboard?.writeText(one("#command").textContent).then(() => true, () => false);
  one("#copy").textContent = copied ? "Copied" : "Selected: now copy it";
});
