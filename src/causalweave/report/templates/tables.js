// Labels each cell for a narrow screen, where a row becomes a card, and folds a long table behind a count of its rows.

const MOST_ROWS = 30, FOLDED_ROWS = 15;
const foldable = [...all("details"), ...all("table")];

for (const table of all("table")) {
  const headers = [...table.tHead.rows[0].cells].map((cell) => cell.textContent), rows = [...table.tBodies[0].rows];
  for (const row of rows) for (const cell of row.cells) cell.dataset.label = headers[cell.cellIndex];
  table.classList.toggle("cards-if-narrow", headers.length > 2);
  if (rows.length <= MOST_ROWS) continue;
  for (const row of rows.slice(FOLDED_ROWS)) row.classList.add("folded");
  const unfold = () => {
    table.setAttribute("open", "");
    rows[FOLDED_ROWS].querySelector("button")?.focus({ preventScroll: true });
  };
  table.after(html("button", { class: "more", click: unfold }, `Show all ${rows.length.toLocaleString("en")} rows`));
}
