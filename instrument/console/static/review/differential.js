import { banner, button, h, redraw, table } from "../parts/dom.js";
import { capital, counted } from "../parts/words.js";
import { wbcDialog } from "./dialogs.js";
import { keysOf } from "./keys.js";

const mark = (letter) => letter && letter !== "N" && h("b", { class: "mark" }, ` ${letter}`);

/** With `reviewing`, each class is a drop target and shows its key. */
export function differentialPanel(signal, run, reviewing = false) {
  const panel = h("aside", { class: "card differential" });
  run.follow(signal, () => {
    const { classes, flags, sub_labels, signed, wbc_e9_per_l, wbc_already_corrected } = run.view;
    redraw(panel, [classes, flags, sub_labels, signed, wbc_e9_per_l, wbc_already_corrected, counted(run.view)], () => contents(run, reviewing));
  });
  return panel;
}

function contents(run, reviewing) {
  const { view } = run, keys = keysOf(view), absolute = view.corrected_wbc_e9_per_l != null;
  const line = (label, text, style, cells) => h("tr", { class: style, "data-label": label },
    h("th", {}, reviewing && h("kbd", {}, keys.get(label) ?? "·"), text), cells);
  const figures = (row) => !row.assessed ? h("td", { colspan: row.in_count ? 3 + absolute : 2, class: "soft" }, "not assessed") : [
    h("td", {}, row.count), h("td", { class: "main" }, view.counted ? row.percent : "–", mark(row.percent_mark)),
    row.in_count && [h("td", { class: "soft" }, view.counted > 0 && row.ci95.map((limit) => limit.toFixed(0)).join("–")),
      absolute && h("td", {}, row.absolute?.toFixed(2), mark(row.absolute_mark))]];
  const rows = (inCount) => view.classes.filter((row) => row.in_count === inCount).map((row) => [
    line(row.label, [row.heading, row.abnormal && row.count > 0 && " !"], !row.count ? "none" : row.abnormal && "abnormal", figures(row)),
    view.sub_labels.filter(([, ours]) => ours === row.label).map(([word]) =>
      line(word, capital(word), "sub", [h("td", {}, inCount && (new Map(row.sub_labels).get(word) ?? 0)), h("td", { colspan: inCount ? 2 + absolute : 1 })])),
  ]);
  const corrected = absolute && view.corrected_wbc_e9_per_l !== view.wbc_e9_per_l && `, corrected ${view.corrected_wbc_e9_per_l.toFixed(2)}`;
  return [
    h("div", { class: "row" }, h("h2", {}, "Differential"), h("span", { class: "push" }, `${counted(view)} counted`)),
    table({}, ["Class", "n", "%", "95% CI", ...(absolute ? ["10⁹/L"] : [])], rows(true)),
    table({}, ["Outside the count", "n", "per 100"], rows(false)),
    h("div", { class: "row" }, h("span", {}, view.wbc_e9_per_l ? [`WBC ${view.wbc_e9_per_l}`, corrected, " ×10⁹/L", mark(view.wbc_mark)] : "No WBC count"),
      !view.signed && button("Enter WBC…", () => wbcDialog(run), { class: "push" })),
    view.flags.length > 0 && banner("warn", view.flags.map((flag) => h("div", {}, `! ${flag}`))),
  ];
}
