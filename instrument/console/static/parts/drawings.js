import { svg } from "./dom.js";

/** In the units of a drawing that is `width` wide, with its lower left corner at `left`, `bottom`. */
export function scaleBar(left, bottom, width, umPerUnit, size = width / 22) {
  const lengthUm = [100, 50, 20, 10, 5, 2, 1].find((um) => um <= 0.3 * width * umPerUnit) ?? 1;
  const x = left + size, y = bottom - size;
  return svg("g", { class: "scale", "stroke-width": size / 5 },
    svg("rect", { x, y, width: lengthUm / umPerUnit, height: size / 4 }),
    svg("text", { x, y: y - size / 2.5, "font-size": size }, `${lengthUm} µm`));
}

export const slideDrawing = (attributes) =>
  svg("svg", { class: "slide", viewBox: "-4 -1 81 30", role: "img", "aria-label": "Slide, in millimetres", ...attributes });

export const slideOutline = () => [
  svg("rect", { class: "glass", width: 75, height: 25, rx: 0.6 }),
  [0, 10, 20, 30, 40, 50, 60, 70].map((x) => svg("text", { x, y: 28, "text-anchor": "middle" }, x)),
  [0, 10, 20].map((y) => svg("text", { x: -0.8, y: y + 1, "text-anchor": "end" }, y)),
  svg("text", { x: 77, y: 28, "text-anchor": "end" }, "mm"),
];

export const slideBox = (kind, { x_mm: [left, right], y_mm: [top, bottom] }) =>
  svg("rect", { class: kind, x: left, y: top, width: right - left, height: bottom - top });
