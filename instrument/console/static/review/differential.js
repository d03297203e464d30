import { banner, button, h, redraw, table } from "../parts/dom.js";
import { capital, counted } from "../parts/words.js";
import { wbcDialog } from "./dialogs.js";
import { keysOf } from "./keys.js";

const marked = (figure) => figure && [figure.text, figure.mark && figure.mark !== "N" && h("b", { class: "mark" }, ` ${figure.mark}`)];

/** With `reviewing`, each class is a drop target and shows its key. */
export function differentialPanel(signal, run, reviewing = false) {
  const panel = h("aside", { class: "card differential" });
  run.follow(signal, () => {
    const { classes, sub_classes, open_flags, sub_labels, signed, wbc, wbc_e9_per_l, rbc_e12_per_l } = run.view;
    redraw(panel, [classes, sub_classes, open_flags, sub_labels, signed, wbc, wbc_e9_per_l, rbc_e12_per_l, counted(run.view)], () => contents(run, reviewing));
  });
  return panel;
}

function contents(run, reviewing) {
  const { view } = run, keys = keysOf(view), absolute = Boolean(view.wbc);
  const line = (label, text, style, cells) => h("tr", { class: style, "data-label": label },
    h("th", {}, reviewing && h("kbd", {}, keys.get(label) ?? "·"), text), cells);
  const width = (row) => (row.in_count ? 3 + absolute : 2);
  const figures = (row) => !row.assessed ? h("td", { colspan: width(row), class: "soft" }, "not assessed") : [
    h("td", {}, row.count), h("td", { class: "main" }, marked(row.percent) ?? "–"),
    row.in_count && [h("td", { class: "limits" }, row.percent && row.ci95), absolute && h("td", {}, marked(row.absolute))]];
  // A sub-label that no cell has is listed only so that it can be chosen.
  const subLines = (row) => {
    const given = new Map(view.sub_classes.filter((sub) => sub.label === row.label).map((sub) => [sub.sub_label, sub]));
    const offered = reviewing && !view.signed ? view.sub_labels.filter(([, label]) => label === row.label).map(([word]) => word) : [];
    return [...new Set([...offered, ...given.keys()])].map((word) => given.has(word)
      ? line(word, capital(word), "sub", figures(given.get(word)))
      : line(word, capital(word), "sub none", h("td", { colspan: width(row) })));
  };
  // A 0 here would be read as the film's platelet count.
  const classFigures = (row) => (row.label === "platelet" && !row.count ? h("td", { colspan: width(row) }) : figures(row));
  const rows = (inCount) => view.classes.filter((row) => row.in_count === inCount).map((row) => [
    line(row.label, [row.heading, row.abnormal && row.count > 0 && " !"], !row.count ? "none" : row.abnormal && "abnormal", classFigures(row)),
    subLines(row),
  ]);
  return [
    h("div", { class: "row" }, h("h2", {}, "Differential"), h("span", { class: "push" }, `${counted(view)} counted`)),
    h("div", { class: "row" }, h("span", {}, bloodCount(view)), !view.signed && button("Enter WBC…", () => wbcDialog(run), { class: "push" })),
    view.open_flags.length > 0 && banner("warn", view.open_flags.map((flag) => h("div", {}, `! ${flag}`))),
    table({}, ["Class", "n", "%", "95% CI", ...(absolute ? ["10⁹/L"] : [])], rows(true)),
    table({}, ["Outside the count", "n", "per 100"], rows(false)),
  ];
}

function bloodCount({ wbc, wbc_e9_per_l, corrected_wbc_e9_per_l, rbc_e12_per_l }) {
  const corrected = wbc && corrected_wbc_e9_per_l !== wbc_e9_per_l && `${wbc_e9_per_l}, corrected `;
  return [wbc_e9_per_l ? ["WBC ", corrected, marked(wbc) ?? wbc_e9_per_l, " ×10⁹/L"] : "No WBC count",
    rbc_e12_per_l && h("div", {}, `RBC ${rbc_e12_per_l} ×10¹²/L`)];
}
