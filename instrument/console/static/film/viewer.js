// The run's pictures of monolayer at full resolution, one at a time, to pan and zoom. Places are pixels of the field.
import { button, fill, h, pointIn, svg, toast } from "../parts/dom.js";
import { scaleBar } from "../parts/drawings.js";

const ZOOM_STEP = 1.4;
const MOST_SCREEN_PX_PER_UM = 60;
const CLOSE_UP_WIDTH_UM = 50; // a cell among its neighbours
const DRAG_PX = 4; // a press that moves less is a click
const PANS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const VIEWER_HELP = [
  ["← →", "Previous and next field"],
  ["Drag, Shift + arrows", "Pan"],
  ["Wheel, + and −, F", "Zoom, and fit the field"],
  ["O", "Show or hide the outlines"],
];

export const ring = (picture, { x, y }, diameterUm, kind) =>
  svg("circle", { class: `ring ${kind}`, cx: x, cy: y, r: diameterUm / 2 / picture.um_per_px });

export class Viewer {
  index = 0;
  #image = svg("image", { onerror: () => toast("This field’s picture could not be loaded.") });
  #marks = svg("g", { class: "rings" });
  #scale = svg("g");
  #drawing = svg("svg", { role: "img", "aria-label": "Monolayer" }, this.#image, this.#marks, this.#scale);
  #title = h("strong");
  #note = h("span", { class: "soft note" });
  #centre = { x: 0, y: 0 };
  #zoom = 0; // screen pixels to a pixel of the picture; 0 fits the whole

  /** `marksOf` gives a picture's outlines and a note on them. `onPoint` hears of clicks. */
  constructor(run, signal, pictures, { marksOf, onPoint }) {
    Object.assign(this, { run, pictures, marksOf });
    const control = (text, label, act) => button(text, act, { "aria-label": label, title: label });
    this.element = h("section", { class: "card viewer" }, !pictures.length ? h("p", { class: "soft empty" }, "This run keeps no picture of monolayer.") : [
      h("div", { class: "row bar" }, control("←", "Previous field", () => this.step(-1)), control("→", "Next field", () => this.step(1)), this.#title, this.#note,
        control("−", "Zoom out", () => this.zoomBy(1 / ZOOM_STEP)), control("+", "Zoom in", () => this.zoomBy(ZOOM_STEP)),
        button("Fit", () => this.#setZoom(0)), control("1:1", "The camera’s pixels", () => this.#setZoom(1))),
      this.#drawing]);
    this.#followPointer(onPoint);
    const sizes = new ResizeObserver(() => this.#frame());
    sizes.observe(this.element);
    signal.addEventListener("abort", () => sizes.disconnect());
  }

  get picture() {
    return this.pictures[this.index];
  }

  show(index) {
    if (!this.pictures[index]) return;
    this.index = index;
    const { image, corner_px: [x, y], size_px: [width, height], source } = this.picture;
    // Half a pixel, since places are those of pixels' centres.
    for (const [name, value] of Object.entries({ href: this.run.picture(image), x: x - 0.5, y: y - 0.5, width, height })) this.#image.setAttribute(name, value);
    Object.assign(this.#title, { textContent: `Field ${index + 1} of ${this.pictures.length}`, title: source });
    this.#centre = { x: x + width / 2, y: y + height / 2 };
    this.drawMarks();
    this.#frame();
  }

  step(by) {
    this.show(this.index + by);
  }

  /** Goes to a cell or platelet, if a picture has it. */
  goTo({ picture, x, y }) {
    if (picture === undefined) return;
    this.show(picture);
    this.#centre = { x, y };
    this.#setZoom(Math.max(this.#zoom, this.#drawing.clientWidth / CLOSE_UP_WIDTH_UM * this.picture.um_per_px));
  }

  drawMarks() {
    if (!this.picture) return;
    const [marks, note] = this.marksOf(this.picture);
    fill(this.#marks, marks);
    this.#note.textContent = note;
  }

  /** `about` stays where it is on the screen. */
  zoomBy(factor, about = this.#centre) {
    if (!this.picture) return;
    const before = this.#zoom || this.#fitting(), after = Math.min(before * factor, MOST_SCREEN_PX_PER_UM * this.picture.um_per_px);
    this.#centre = { x: about.x + (this.#centre.x - about.x) * before / after, y: about.y + (this.#centre.y - about.y) * before / after };
    this.#setZoom(after > this.#fitting() ? after : 0);
  }

  /** Says whether it took the key. */
  takeKey({ key, shiftKey }) {
    const pan = shiftKey && PANS[key], larger = () => this.zoomBy(ZOOM_STEP);
    const action = pan ? () => this.#pan(...pan.map((way) => way * this.#drawing.clientHeight / 3)) : {
      ARROWLEFT: () => this.step(-1), ARROWRIGHT: () => this.step(1), "+": larger, "=": larger, "-": () => this.zoomBy(1 / ZOOM_STEP),
      F: () => this.#setZoom(0), O: () => this.element.classList.toggle("bare"),
    }[key.toUpperCase()];
    action?.();
    return Boolean(action);
  }

  #fitting() {
    const [width, height] = this.picture.size_px;
    return Math.min(this.#drawing.clientWidth / width, this.#drawing.clientHeight / height);
  }

  #setZoom(zoom) {
    this.#zoom = zoom;
    this.#frame();
  }

  #pan(screenX, screenY) {
    if (this.#zoom) this.#centre = { x: this.#centre.x + screenX / this.#zoom, y: this.#centre.y + screenY / this.#zoom };
    this.#frame();
  }

  #frame() {
    if (!this.picture || !this.#drawing.clientWidth) return;
    const { corner_px, size_px, um_per_px } = this.picture, zoom = this.#zoom || this.#fitting();
    const [width, height] = [this.#drawing.clientWidth / zoom, this.#drawing.clientHeight / zoom];
    const within = (centre, span, axis) => {
      const play = Math.max(0, size_px[axis] - span) / 2, middle = corner_px[axis] + size_px[axis] / 2;
      return Math.max(middle - play, Math.min(centre, middle + play));
    };
    const { x, y } = (this.#centre = { x: within(this.#centre.x, width, 0), y: within(this.#centre.y, height, 1) });
    this.#drawing.setAttribute("viewBox", [x - width / 2, y - height / 2, width, height].join(" "));
    const shown = [Math.min(width, size_px[0]), Math.min(height, size_px[1])];
    fill(this.#scale, scaleBar(x - shown[0] / 2, y + shown[1] / 2, shown[0], um_per_px, 15 / zoom));
  }

  #followPointer(onPoint) {
    const drawing = this.#drawing;
    let last = null, dragged = false;
    drawing.onpointerdown = (event) => {
      if (event.button) return;
      [last, dragged] = [event, false];
      drawing.setPointerCapture(event.pointerId);
    };
    drawing.onpointermove = (event) => {
      if (!last || !(dragged ||= Math.hypot(event.x - last.x, event.y - last.y) > DRAG_PX)) return;
      this.#pan(last.x - event.x, last.y - event.y);
      last = event;
    };
    drawing.onlostpointercapture = () => (last = null);
    drawing.onclick = (event) => {
      const point = pointIn(drawing, event), { corner_px, size_px } = this.picture;
      const inside = [point.x, point.y].every((at, axis) => at >= corner_px[axis] && at <= corner_px[axis] + size_px[axis] - 1);
      if (inside && !dragged) onPoint?.(point, event);
    };
    drawing.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(ZOOM_STEP ** Math.max(-1, Math.min(-event.deltaY / 100, 1)), pointIn(drawing, event));
    });
  }
}

/** The nearest of `spots` whose own radius, or `leastUm`, reaches the point. */
export function spotAt(picture, spots, { x, y }, leastUm = 0) {
  const awayUm = (spot) => Math.hypot(spot.x - x, spot.y - y) * picture.um_per_px;
  return spots.filter((spot) => awayUm(spot) < Math.max((spot.um ?? 0) / 2, leastUm)).sort((a, b) => awayUm(a) - awayUm(b))[0];
}
