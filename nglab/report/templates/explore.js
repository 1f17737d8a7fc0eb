// What a reader can do with the main map. Users' text enters the page only as text nodes.

const MOST_MATCHES = 50; // That are listed and outlined. All stay in color on the map.
const PANS = { ArrowLeft: [40, 0], ArrowRight: [-40, 0], ArrowUp: [0, 40], ArrowDown: [0, -40] };
const ZOOMS = { "+": 2, "=": 2, "-": 0.5, 0: 0 };
const [panel, strip, matches] = ["place", "found", "matches"].map((id) => document.getElementById(id));
const [periodMenu, scaleBar] = ["period", "scale"].map((id) => document.getElementById(id));

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

// Text without case, accents, hyphens and spaces.
function fold(text) {
  return text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

// A map that pans and zooms, describes the place under the pointer, and finds places by name.
class MainMap extends ClusterMap {
  picture = element("canvas"); // A copy of the last full drawing. Gestures move it until they pause.

  // Show the method and the period that the menus name.
  follow() {
    this.show(document.querySelector("#map [data-method]:not([hidden])").dataset.method, periodMenu?.value);
    this.canvas.setAttribute("aria-label", `Map of the ${this.layer.kind}s by ${this.layer.title}`);
    this.isolate(null);
  }

  // Keep only the cluster of one entry of the legend in color, or all clusters if it is null.
  isolate(entry) {
    for (const other of document.querySelectorAll("[data-cluster]")) other.setAttribute("aria-pressed", other === entry);
    this.isolated = entry && Number(entry.dataset.cluster);
    this.find(""); // Which also draws the map.
  }

  beforePrint() {
    this.view = this.data.wholeView;
    this.isolate(null);
  }

  draw() {
    if (!this.width) return; // The map has not been laid out yet.
    super.draw();
    [this.picture.width, this.picture.height] = [this.canvas.width, this.canvas.height];
    this.picture.getContext("2d").drawImage(this.canvas, 0, 0);
    this.drawn = [...this.toMap(0, 0), this.width / this.scale, this.height / this.scale];
    this.present();
  }

  // Show the last full drawing where it lies in the current view, and outline the chosen places.
  present() {
    if (!this.drawn) return;
    const context = this.clear();
    context.drawImage(this.picture, ...this.drawn);
    const found = this.lit.size <= MOST_MATCHES ? this.lit : [];
    for (const place of [...found, this.pinned, this.described].filter((x) => x?.rings.length)) {
      for ([context.strokeStyle, context.lineWidth] of [["white", 4 / this.scale], ["black", 2 / this.scale]]) {
        context.stroke(this.outline(place));
      }
    }
    if (scaleBar) this.showScale();
  }

  showScale() {
    const perPixel = this.data.step / this.scale;
    const power = 10 ** Math.floor(Math.log10(120 * perPixel));
    const meters = power * [5, 2, 1].find((times) => times * power <= 120 * perPixel);
    const [length, unit] = meters >= 1000 ? [meters / 1000, "km"] : [meters, "m"];
    scaleBar.textContent = `${length.toLocaleString("en")} ${unit}`;
    scaleBar.style.width = `${meters / perPixel}px`;
  }

  // Zoom by a factor about a point of the canvas, then move by some pixels.
  move(factor, [x, y] = [this.width / 2, this.height / 2], [dx, dy] = [0, 0]) {
    const before = this.toMap(x, y);
    const view = (this.view = { ...this.view, zoom: Math.max(1, Math.min(this.view.zoom * factor, 40 / this.fullScale)) });
    const after = this.toMap(x + dx, y + dy);
    ["x", "y"].forEach((name, axis) => {
      const [low, high] = [this.data.box[axis], this.data.box[axis + 2]];
      const margin = (high - low) / 2 / view.zoom ** 2;
      view[name] = Math.min(high - margin, Math.max(low + margin, view[name] + before[axis] - after[axis]));
    });
    this.canvas.classList.toggle("zoomed", view.zoom > 1);
    this.present();
    clearTimeout(this.pause);
    this.pause = setTimeout(() => this.draw(), 120);
  }

  // Bring those places into view that have a shape, with some of their surroundings.
  frame(places) {
    const [left, top, right, bottom] = boxAround(places.flatMap((place) => place.rings));
    if (left > right) return this.draw();
    const size = Math.max(right - left, bottom - top) * this.fullScale;
    const share = places.length > 1 ? 0.8 : 0.125;
    const zoom = size ? (share * Math.min(this.width, this.height)) / size : Math.sqrt(this.places.length) / 10;
    this.view = { x: (left + right) / 2, y: (top + bottom) / 2, zoom };
    this.move(1);
  }

  // The nearest dot within reach of a point of the canvas, or else the polygon that covers it.
  placeAt(canvasX, canvasY) {
    const [x, y] = this.toMap(canvasX, canvasY);
    const reach = (this.dotRadius + 8) / this.scale;
    const near = this.placesIn([x - reach, y - reach], [x + reach, y + reach]);
    const distance = ({ box }) => Math.hypot(box[0] - x, box[1] - y);
    const [dot] = near.filter((place) => place.isDot && distance(place) < reach).sort((a, b) => distance(a) - distance(b));
    return dot ?? near.find((place) => this.picture.getContext("2d").isPointInPath(this.outline(place), x, y, "evenodd"));
  }

  // A place's name, what tells it from its namesakes, and its cluster.
  summary({ row }) {
    const { ids, names, areas, periods, reasons } = this.data;
    const { labels, colors, names: types, kind } = this.layer;
    const [title, cluster] = [names?.[row] || ids[row], labels[row]];
    const details = [areas?.[row], `ID ${ids[row]}`, periods?.[row]].filter((x) => x && x !== title && x !== `ID ${title}`);
    const swatch = Object.assign(element("span"), { className: "swatch" });
    swatch.style.background = colors[cluster] ?? this.data.noData;
    const words = cluster === undefined ? `Left out: ${reasons[row - labels.length]}` : `${kind} ${cluster}: ${types[cluster]}`;
    return [element("b", element("bdi", title)), " ", element("bdi", details.join(", ")), " ", swatch, ` ${words}`];
  }

  // A button for each of the first places, which leads to it.
  buttons(places) {
    const button = (place) => Object.assign(element("button", ...this.summary(place)), { onclick: () => this.goTo(place) });
    return places.slice(0, MOST_MATCHES).map(button);
  }

  describe(place, anew = false) {
    if (place === this.described && !anew) return;
    this.described = place;
    this.present();
    panel.hidden = strip.hidden = !place;
    if (!place) return;
    const others = (place.pile ?? []).filter((other) => other !== place);
    const more = others.length ? [element("p", `${others.length} more at this location:`), ...this.buttons(others)] : [];
    const lines = this.data.features.flatMap(({ title, values }) =>
      place.row in values ? element("tr", element("th", element("bdi", title)), element("td", values[place.row])) : [],
    );
    strip.replaceChildren(...this.summary(place), others.length ? ` (and ${others.length} more here)` : "");
    panel.replaceChildren(element("p", ...this.summary(place)), ...more, element("table", ...lines));
  }

  // Describe a place, or none, also while the pointer is elsewhere.
  pin(place) {
    this.describe((this.pinned = place), true);
  }

  goTo(place) {
    if (periodMenu) choose(periodMenu, this.data.periods[place.row]);
    this.lit.clear();
    this.pin(place);
    this.frame([place]);
    this.canvas.scrollIntoView({ block: "nearest" });
  }

  // List the places whose ID, name or area matches, exact ones first. A single one is shown at once.
  find(query) {
    const { places, ids, names, areas, periods } = this.data;
    const wanted = fold(query);
    if (wanted) this.texts ??= ids.map((id, row) => [id, names?.[row] ?? "", areas?.[row] ?? ""].map(fold));
    const candidates = wanted ? places.filter(({ row }) => periods?.[row] === periodMenu?.value) : [];
    const exact = candidates.filter(({ row }) => this.texts[row].includes(wanted));
    const partial = candidates.filter(({ row }) => this.texts[row].some((text) => text.includes(wanted)));
    const all = [...new Set([...exact, ...partial])];
    const count = all.length ? `${all.length.toLocaleString("en")} places match` : "No place has that name or ID";
    const heading = element("p", count, all.length > MOST_MATCHES ? `. These are the first ${MOST_MATCHES}.` : ".");
    matches.replaceChildren(heading, ...this.buttons(all));
    matches.hidden = !wanted || all.length === 1;
    const best = exact.length ? exact : all;
    if (best.length === 1) return this.goTo(best[0]);
    this.lit = new Set(best.filter(({ rings }) => rings.length));
    this.pin(undefined);
    this.frame(best);
  }
}

function followPointers(map) {
  const pointers = new Map();
  let travel = 0;
  const at = (event) => [event.offsetX, event.offsetY];
  const gesture = () => {
    const [first, second = first] = pointers.values();
    const middle = [(first[0] + second[0]) / 2, (first[1] + second[1]) / 2];
    return { middle, span: Math.hypot(first[0] - second[0], first[1] - second[1]) };
  };
  map.canvas.onpointerdown = (event) => {
    travel = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, at(event));
    map.canvas.setPointerCapture(event.pointerId);
  };
  map.canvas.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return map.describe(map.placeAt(...at(event)) ?? map.pinned);
    const before = gesture();
    pointers.set(event.pointerId, at(event));
    const after = gesture();
    const shift = after.middle.map((value, axis) => value - before.middle[axis]);
    travel += Math.hypot(...shift);
    map.move(before.span ? after.span / before.span : 1, before.middle, shift);
  };
  map.canvas.onpointerup = (event) => {
    if (pointers.delete(event.pointerId) && travel < 6) map.pin(map.placeAt(...at(event)));
  };
  map.canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  map.canvas.onpointerleave = () => map.describe(map.pinned);
  map.canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // The reader is scrolling. A pinch sets ctrlKey.
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 5);
    map.move(2 ** Math.max(-1, Math.min(1, -pixels / 200)), at(event));
  };
}

function followControls(map) {
  map.canvas.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in PANS) map.move(1, undefined, PANS[event.key]);
    else if (event.key in ZOOMS) map.move(ZOOMS[event.key]);
    else if (event.key === "Enter") map.pin(map.placeAt(map.width / 2, map.height / 2));
    else if (event.key === "Escape") map.find("");
    else return;
    event.preventDefault();
  };
  on(".tools select", "change", (menu) => {
    const kept = menu === chooser ? map.pinned : undefined;
    map.follow();
    map.pin(kept);
  });
  on("[data-cluster]", "click", (entry) => map.isolate(entry.matches("[aria-pressed=true]") ? null : entry));
  on("[data-zoom]", "click", (button) => map.move(Number(button.dataset.zoom)));
  on("#search", "submit", (form, event) => {
    event.preventDefault();
    map.find(form.elements[0].value);
  });
  for (const link of document.querySelectorAll("[data-row]")) link.href = "#overview";
  on("[data-row]", "click", (link, event) => {
    event.preventDefault();
    map.goTo(map.data.places[link.dataset.row]);
  });
}

unpack(document.getElementById("map-data").textContent).then((data) => {
  data.places = decodePlaces(data);
  const [left, top, right, bottom] = (data.box = boxAround(data.places.flatMap((place) => place.rings)));
  data.wholeView = { x: (left + right) / 2, y: (top + bottom) / 2, zoom: 1 };
  for (const canvas of document.querySelectorAll("#map canvas")) {
    const map = new MainMap(canvas, data, 32);
    map.follow();
    map.resize();
    followPointers(map);
    followControls(map);
  }
  for (const canvas of document.querySelectorAll("canvas.mini")) {
    const map = new ClusterMap(canvas, data, 6);
    map.show(canvas.dataset.layer, canvas.dataset.period);
    if (canvas.dataset.only) map.isolated = Number(canvas.dataset.only);
  }
  document.body.dataset.ready = "true";
});
