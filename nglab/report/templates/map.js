// Drawing the report's maps. mapdata.py writes what this reads.

async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Each place's row, its rings as flat x, y arrays, and the box around them.
// Dots at one location share a `pile`.
function decodePlaces({ ids, periods, moves, ringSizes, ringOwners }) {
  const points = Int32Array.from(moves);
  for (let i = 2; i < points.length; i++) points[i] += points[i - 2];
  const places = ids.map((_, row) => ({ row, rings: [] }));
  let [start, owner] = [0, 0];
  ringSizes.forEach((size, i) => places[(owner += ringOwners[i])].rings.push(points.subarray(start, (start += 2 * size))));
  const piles = {};
  for (const place of places) {
    place.box = boxAround(place.rings);
    place.isDot = place.rings[0]?.length === 2;
    if (place.isDot) (place.pile = piles[`${place.box} ${periods?.[place.row]}`] ??= []).push(place);
  }
  return places;
}

// [left, top, right, bottom] of some flat x, y arrays, which may be boxes themselves.
function boxAround(rings) {
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (const ring of rings) {
    for (let i = 0; i < ring.length; i++) {
      box[i % 2] = Math.min(box[i % 2], ring[i]);
      box[2 + (i % 2)] = Math.max(box[2 + (i % 2)], ring[i]);
    }
  }
  return box;
}

// Draws one layer of the places of one period on a canvas, whenever that gets a new size.
// So a small map is first drawn when its method is on show.
class ClusterMap {
  isolated = null; // The one cluster that is in color, if any.
  lit = new Set(); // The places that a search found, if any. All others fade.
  ratio = Math.max(2, devicePixelRatio); // At least 2, for a sharp print.

  constructor(canvas, data, margin) {
    Object.assign(this, { canvas, data, margin, view: data.wholeView });
    // With the timer, each map takes a turn of its own, and the page can be used in between.
    new ResizeObserver(() => setTimeout(() => this.resize())).observe(canvas);
    // Some ways to print send the event, and others only switch the style sheet.
    addEventListener("beforeprint", () => this.beforePrint());
    matchMedia("print").addEventListener("change", ({ matches }) => matches && this.beforePrint());
  }

  show(layer, period) {
    const { layers, places, periods } = this.data;
    this.layer = layers[layer];
    this.places = places.filter(({ row, rings }) => rings.length && (!periods || periods[row] === period));
  }

  beforePrint() {
    this.resize();
  }

  resize() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const unchanged = width === this.width && height === this.height;
    if (!width || unchanged || (this.width && matchMedia("print").matches)) return;
    [this.width, this.height] = [width, height];
    const [left, top, right, bottom] = this.data.box;
    this.fullScale = Math.min((width - this.margin) / (right - left || 1), (height - this.margin) / (bottom - top || 1));
    this.draw();
  }

  get scale() {
    return this.fullScale * this.view.zoom;
  }

  // In CSS pixels.
  get dotRadius() {
    const radius = 0.22 * Math.sqrt((this.width * this.height * this.view.zoom) / this.places.length);
    return Math.min(7, Math.max(1, radius));
  }

  // A point of the canvas, in CSS pixels, as a point of the map.
  toMap(x, y) {
    return [this.view.x + (x - this.width / 2) / this.scale, this.view.y + (y - this.height / 2) / this.scale];
  }

  // The places whose boxes touch a rectangle of the map.
  placesIn([left, top], [right, bottom]) {
    return this.places.filter(({ box }) => box[2] >= left && box[0] <= right && box[3] >= top && box[1] <= bottom);
  }

  // A place's outline, in the map's units. That of a polygon serves every map at any zoom.
  outline(place) {
    if (!place.isDot) return (place.path ??= new Path2D(place.rings.map((ring) => `M${ring}z`).join("")));
    const dot = new Path2D();
    dot.arc(...place.rings[0], this.dotRadius / this.scale, 0, 2 * Math.PI);
    return dot;
  }

  // Empty the canvas, and return a context that draws on it in the map's units.
  clear() {
    const [context, pixels] = [this.canvas.getContext("2d"), this.scale * this.ratio];
    const [left, top] = this.toMap(0, 0);
    [this.canvas.width, this.canvas.height] = [this.width * this.ratio, this.height * this.ratio];
    context.setTransform(pixels, 0, 0, pixels, -left * pixels, -top * pixels);
    context.lineJoin = "round";
    return context;
  }

  draw() {
    const [context, pixel] = [this.clear(), 1 / this.scale];
    const visible = this.placesIn(this.toMap(-8, -8), this.toMap(this.width + 8, this.height + 8));
    const outlined = visible.length <= (this.width * this.height) / 100;
    // Without white borders, each place is edged in its own color, which keeps a few small ones in sight.
    context.lineWidth = pixel * (!outlined && this.isolated !== null ? 1.2 : visible.length <= 800 ? 0.7 : 0.3);
    for (const place of visible.reverse()) {
      const cluster = this.layer.labels[place.row];
      const faded = this.lit.size ? !this.lit.has(place) : this.isolated !== null && cluster !== this.isolated;
      context.fillStyle = faded ? "#eceff1" : (this.layer.colors[cluster] ?? this.data.noData);
      context.globalCompositeOperation = faded ? "destination-over" : "source-over";
      const [left, top, right, bottom] = place.box;
      if (!place.isDot && Math.max(right - left, bottom - top) < pixel) {
        context.fillRect(left, top, pixel, pixel); // Its outline would not show.
        continue;
      }
      const outline = this.outline(place);
      context.fill(outline, "evenodd");
      context.strokeStyle = place.pile?.length > 1 && !faded ? "black" : outlined ? "white" : context.fillStyle;
      context.stroke(outline);
    }
  }
}
