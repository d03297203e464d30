// The check of cell location: a person looks over searched fields for cells that the search missed.
import { banner, button, fill, h, onKeys, pointIn, svg } from "../parts/dom.js";
import { scaleBar } from "../parts/drawings.js";
import { get } from "../parts/server.js";
import { verdict } from "./location.js";

const RING_UM = 11;

export async function fieldsTab(root, signal, run) {
  const fields = await get(`${run.path}/fields`);
  if (!fields.length) return fill(root, banner("note", "This run has kept no searched fields."));
  const drawing = svg("svg", { class: "searched-field", role: "img", "aria-label": "Searched field", onclick: mark });
  const [heading, tally, numbers] = [h("h1"), h("div"), h("div", { class: "numbers" })];
  let index, picture, missed;

  async function open(wanted) {
    const number = Math.max(0, Math.min(wanted, fields.length - 1));
    const loading = Object.assign(new Image(), { src: run.picture(fields[number].image) });
    await loading.decode();
    [index, picture, missed] = [number, loading, fields[number].missed_px ?? []];
    draw();
  }

  function draw() {
    const { found_px, um_per_px, missed_px } = fields[index], { naturalWidth: width, naturalHeight: height } = picture;
    const r = RING_UM / um_per_px;
    drawing.setAttribute("viewBox", `0 0 ${width} ${height}`);
    fill(drawing, svg("image", { href: picture.src, width, height }),
      found_px.map(([cx, cy]) => svg("circle", { class: "found", cx, cy, r })),
      missed.map(([x, y]) => svg("rect", { class: "missed", x: x - r, y: y - r, width: 2 * r, height: 2 * r })),
      scaleBar(0, height, width, um_per_px, width / 60));
    heading.textContent = `Field ${index + 1} of ${fields.length}${missed_px ? " ✓" : ""}`;
    fill(numbers, fields.map((each, at) => button(`${at + 1}${each.missed_px ? (each.missed_px.length ? "!" : "✓") : ""}`,
      () => open(at), { "aria-pressed": String(at === index) })));
  }

  async function save() {
    const [field_index, missed_px] = [index, missed];
    await run.change("check-field", { field_index, missed_px });
    fields[field_index].missed_px = missed_px;
  }

  async function mark(event) {
    const { x, y } = pointIn(drawing, event);
    if (x < 0 || y < 0 || x > picture.naturalWidth || y > picture.naturalHeight) return;
    const others = missed.filter((at) => Math.hypot(at[0] - x, at[1] - y) > RING_UM / fields[index].um_per_px);
    missed = others.length < missed.length ? others : [...missed, [Math.round(x), Math.round(y)]];
    await save().finally(() => open(index));
  }

  const accept = () => save().then(() => open(index + 1));
  fill(root, h("div", { class: "fields" }, h("section", { class: "card" }, drawing), h("aside", { class: "card column" }, heading,
    h("p", {}, "○ Circles mark what the search found. Click each leukocyte that it missed (□); click again to take the mark away."),
    button("Checked, next field (Enter)", accept, { class: "primary" }), tally, numbers)));
  run.follow(signal, () => {
    const check = run.view.location_check;
    fill(tally, check && h("p", {}, verdict(check), ` ${check.found} found, ${check.missed} missed. Fields checked: ${check.fields_checked}. `,
      h("a", { href: "#/location" }, "See the trend")));
  });
  onKeys(signal, ({ key, repeat }) => (key === "Enter" ? repeat || accept() : key === "ArrowRight" ? open(index + 1) : key === "ArrowLeft" && open(index - 1)));
  await open(fields.findIndex((each) => !each.missed_px));
}
