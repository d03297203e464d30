// Findings with their suggested grades, and those that a person has given.
import { button, h, table } from "../parts/dom.js";
import { capital } from "../parts/words.js";

const PARTS = { red_cells: "Red cells, entered by you", platelets: "Platelets, entered by you", white_cells: "White cells, entered by you" };

export const shareOf = (view, key) => view.red_cells?.shapes[key];

/** A row's `grades` are the words for its grades, from 0. Shapes that get no grade, such as normal, have none. */
export function gradesTable(tab, rows, { current, onPick } = {}) {
  const { view } = tab.run;
  const line = (row) => {
    const share = shareOf(view, row.key), given = view.film.grades[row.key];
    const choice = (text, grade) => button(text, () => tab.change("grade", { grades: { [row.key]: grade === given ? null : grade } }),
      { class: grade === share?.grade && "suggested", "aria-pressed": String(grade === given), "aria-label": `${row.name} ${text}`, disabled: view.signed, tabindex: onPick && -1 });
    return h("tr", { "data-finding": row.key, "aria-current": row === current && "true", class: share?.grade > 0 && "raised", onclick: () => onPick?.(row) },
      h("th", { colspan: share ? 1 : 3 }, capital(row.name)),
      share && [h("td", {}, share.percent.toFixed(1)), h("td", { class: "limits" }, share.ci95.map((limit) => limit.toFixed(1)).join("–"))],
      h("td", {}, h("div", { class: "choices" }, row.grades.map(choice))));
  };
  const groups = Map.groupBy(rows, (row) => (shareOf(view, row.key) ? "suggested" : row.part));
  return [...groups].map(([group, members]) => group === "suggested"
    ? table({ class: "grades" }, ["Suggested", "%", "95% CI", "Grade"], members.map(line))
    : h("table", { class: "grades" }, h("thead", {}, h("tr", {}, h("th", { colspan: 4 }, PARTS[group]))), h("tbody", {}, members.map(line))));
}
