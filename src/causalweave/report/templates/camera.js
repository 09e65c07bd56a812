// Zooming and moving the whole graph. The camera is the point of the drawing at the centre, and pixels per unit.

const drawing = one("#drawing");
const LARGEST_FIT = 1.5, LEGIBLE = 0.78, MOST_ZOOM = 3, MARGIN = 16, DRAG = 5;
const camera = { x: 0, y: 0, scale: 1, fitted: 1, zoomed: false };
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const whole = (({ x, y, width, height }) => ({ x, y, width, height }))(drawing.viewBox.baseVal);

function look(x, y, scale) {
  if (place.alone !== null) return;
  const { width, height } = drawing.getBoundingClientRect();
  camera.x = clamp(x, whole.x, whole.x + whole.width);
  camera.y = clamp(y, whole.y, whole.y + whole.height);
  camera.scale = scale;
  camera.zoomed = scale > 1.001 * camera.fitted;
  drawing.classList.toggle("zoomed", camera.zoomed);
  one("#too-small").hidden = scale >= LEGIBLE;
  const across = width / scale, down = height / scale;
  if (across && down) drawing.setAttribute("viewBox", `${camera.x - across / 2} ${camera.y - down / 2} ${across} ${down}`);
}

// The frame holds every view's edges, so the variables stay in place from one view to the next.
function reframe() {
  if (place.alone !== null) return;
  const { width, height } = drawing.getBoundingClientRect();
  camera.fitted = Math.min(LARGEST_FIT, width / whole.width, height / whole.height) || 1;
  if (camera.zoomed) look(camera.x, camera.y, camera.scale);
  else look(whole.x + whole.width / 2, whole.y + whole.height / 2, camera.fitted);
}

function fit() {
  camera.zoomed = false;
  reframe();
}

// The point under `at`, a place on the screen, stays there.
function zoom(factor, at) {
  const scale = Math.min(camera.scale * factor, MOST_ZOOM), frame = drawing.getBoundingClientRect();
  if (scale <= camera.fitted) return fit();
  const shift = at ? 1 / camera.scale - 1 / scale : 0, { x, y } = at ?? frame;
  look(camera.x + (x - frame.x - frame.width / 2) * shift, camera.y + (y - frame.y - frame.height / 2) * shift, scale);
}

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
  if (camera.zoomed) look(camera.x - dx / camera.scale, camera.y - dy / camera.scale, camera.scale);
  if (before.spread && now.spread) zoom(now.spread / before.spread, now);
});
for (const ending of ["pointerup", "pointercancel"]) addEventListener(ending, (event) => pointers.delete(event.pointerId));
// One finger always scrolls the page, and two move the graph.
drawing.addEventListener("touchmove", (event) => event.touches.length > 1 && event.cancelable && event.preventDefault(), { passive: false });
// The wheel alone scrolls the page. A trackpad's pinch arrives as a wheel with Ctrl.
drawing.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(Math.exp(-clamp(event.deltaY, -25, 25) / 100), { x: event.clientX, y: event.clientY });
}, { passive: false });
one("#zoom-in").addEventListener("click", () => zoom(1.4));
one("#zoom-out").addEventListener("click", () => zoom(1 / 1.4));
one("#fit").addEventListener("click", fit);
