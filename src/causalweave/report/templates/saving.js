// Saves the current view, with its key, as SVG or PNG.

const KEY_ROW = 22, SHARPNESS = 2.5, MOST_PIXELS = 16e6, LONGEST_SIDE = 16000;

function download(name, blob) {
  const address = URL.createObjectURL(blob);
  html("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60000);
}

function currentFigure() {
  const shown = one(place.alone === null ? "#whole" : "#part"), copy = shown.cloneNode(true);
  for (const unseen of copy.querySelectorAll(".off, .reach")) unseen.remove();
  for (const faded of copy.querySelectorAll(".edge.dim")) faded.setAttribute("opacity", 0.2);
  const box = camera.zoomed && place.alone === null ? drawing.viewBox.baseVal : shown.getBBox();
  const entries = all("#key [data-explains]").filter((entry) => entry.offsetParent), ruler = html("canvas", {}).getContext("2d");
  const title = `${viewName()}. ${one("#count").textContent}`, captions = entries.map((entry) => entry.querySelector("b").textContent);
  ruler.font = `13px ${drawing.getAttribute("font-family")}`;
  const frame = [box.x - 4, box.y - 4, box.width + 8, box.height + 8], top = MARGIN + KEY_ROW + frame[3];
  const width = Math.ceil(2 * MARGIN + Math.max(frame[2], ...[title, ...captions].map((text) => 60 + ruler.measureText(text).width)));
  const height = Math.ceil(top + KEY_ROW * entries.length + 2 * MARGIN);
  const lettering = Object.fromEntries(["font-family", "font-size", "fill"].map((name) => [name, drawing.getAttribute(name)]));
  const figure = svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, ...lettering },
    svg("rect", { width, height, fill: "#fff" }),
    svg("text", { x: MARGIN, y: MARGIN + 8, "font-size": 13, "font-weight": 600 }, title),
    svg("svg", { x: (width - frame[2]) / 2, y: MARGIN + KEY_ROW, width: frame[2], height: frame[3], viewBox: frame.join(" ") }, copy),
    entries.map((entry, row) => svg("g", { transform: `translate(${MARGIN} ${top + MARGIN + KEY_ROW * row})` },
      entry.querySelector("svg > g").cloneNode(true), svg("text", { x: 60, y: 12.5, "font-size": 13 }, captions[row]))));
  return { text: new XMLSerializer().serializeToString(figure), width, height };
}

one("#save-svg").addEventListener("click", () => download("graph.svg", new Blob([currentFigure().text], { type: "image/svg+xml" })));
one("#save-png").addEventListener("click", async () => {
  const { text, width, height } = currentFigure(), image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  const scale = Math.min(SHARPNESS, Math.sqrt(MOST_PIXELS / (width * height)), LONGEST_SIDE / Math.max(width, height));
  const canvas = html("canvas", { width: Math.floor(scale * width), height: Math.floor(scale * height) });
  await image.decode();
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => download("graph.png", blob));
});
