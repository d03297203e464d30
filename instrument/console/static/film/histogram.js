import { svg } from "../parts/dom.js";

const WIDTH = 280, HEIGHT = 84, MARGIN = 8;

export function histogram({ edges_um, counts }, meanUm) {
  const [least, most, tallest] = [edges_um[0], edges_um.at(-1), Math.max(...counts, 1)];
  const across = (um) => MARGIN + (WIDTH - 2 * MARGIN) * (um - least) / (most - least);
  const bar = (count, at) => {
    const height = Math.max(HEIGHT * count / tallest, count && 1); // a lone fragment still shows
    return svg("rect", { x: across(edges_um[at]), width: across(edges_um[at + 1]) - across(edges_um[at]) - 1, y: HEIGHT - height, height },
      svg("title", {}, `${edges_um[at]} to ${edges_um[at + 1]} µm: ${count}`));
  };
  return svg("svg", { class: "histogram", viewBox: `0 0 ${WIDTH} ${HEIGHT + 16}`, role: "img", "aria-label": "Red-cell diameters, µm" },
    counts.map(bar), svg("path", { d: `M${MARGIN} ${HEIGHT}H${WIDTH - MARGIN}` }), svg("path", { class: "mean", d: `M${across(meanUm)} 0V${HEIGHT}` }),
    edges_um.filter(Number.isInteger).map((um) => svg("text", { x: across(um), y: HEIGHT + 13 }, um)));
}
