// The red cells: grades to accept or change, beside the monolayer and a gallery of the chosen shape.
import { banner, button, dialog, fill, h, redraw, toast } from "../parts/dom.js";
import { capital } from "../parts/words.js";
import { filmTab, thousands } from "./film_tab.js";
import { gradesTable, shareOf } from "./grades.js";
import { histogram } from "./histogram.js";
import { VIEWER_HELP, Viewer, ring, spotAt } from "./viewer.js";

const UNGRADED = [{ key: "normal", name: "normal cells", grades: [] }, { key: "other", name: "other shapes", grades: [] }];
const RING_SHARE = 1.35; // of the cell's diameter, so that the ring hides none of its edge
const HELP = [
  ["↑ ↓", "Choose a finding. Its cells are outlined, and fill the gallery"],
  ["Enter", "Accept the suggested grade, and go on"],
  ["0, 1, 2, 3", "Give that grade, and go on. 1 is “present” where there are no degrees"],
  ["Delete", "Back to “not assessed”"],
  ["A", "Accept every suggestion that has no grade yet"],
  ["Click a red cell", "See it large, or record a parasite in it"],
  ...VIEWER_HELP,
];

export const redCellsTab = filmTab((root, signal, tab) => {
  const { run, film } = tab, suggests = (row) => Boolean(shareOf(run.view, row.key));
  const rows = [...[...film.findings, ...UNGRADED].filter(suggests), ...film.findings.filter((row) => !suggests(row))];
  const [grades, gallery, acceptAllButton] = [h("div", { class: "scrolling" }), h("div", { class: "scrolling" }), button("Accept the rest (A)", acceptAll, { class: "push" })];
  let current = rows.find((row) => shareOf(run.view, row.key)?.grade > 0) ?? rows[0];

  const ofShape = (picture) => picture.red_cells.filter((cell) => cell.shape === current.key);
  const viewer = new Viewer(run, signal, film.pictures, {
    marksOf: (picture) => [ofShape(picture).map((cell) => ring(picture, cell, RING_SHARE * cell.um, "shape")),
      suggests(current) ? `${capital(current.name)}: ${ofShape(picture).length} here` : ""],
    onPoint: (point) => showCell(spotAt(viewer.picture, viewer.picture.red_cells, point)),
  });

  function showCell(cell) {
    if (!cell) return;
    const name = rows.find((row) => row.key === cell.shape)?.name ?? "cut or overlapped";
    const record = (verdict) => async ({ target }) => (await tab.change("judge", { red_cell_ids: [cell.id], verdict })) && target.closest("dialog").close();
    dialog(`Red cell ${cell.id}`, [h("div", { class: "enlarged" }, tab.closeUp(cell, "The red cell, enlarged")),
      h("p", {}, `Counted under: ${name}`, film.histogram && cell.shape && `, ${cell.um} µm across`),
      !run.view.signed && h("div", { class: "row" }, button("It holds a parasite", record("parasite")), button("It holds another inclusion", record("inclusion")))]);
  }

  function pick(row) {
    if (!row || row === current) return;
    current = row;
    drawGrades();
    drawShape();
  }

  const step = (by) => pick(rows[rows.indexOf(current) + by]);

  function give(grade) {
    if (grade >= current.grades.length) return current.grades.length ? toast(`${capital(current.name)}: 1 is present, and 0 not seen.`) : step(1);
    tab.change("grade", { grades: { [current.key]: grade } });
    step(1);
  }

  function accept() {
    const suggested = shareOf(run.view, current.key)?.grade;
    if (suggested == null || current.key in run.view.film.grades) step(1); // Enter never overwrites a person's grade
    else give(suggested);
  }

  function waiting() {
    return rows.filter((row) => shareOf(run.view, row.key)?.grade != null && !(row.key in run.view.film.grades));
  }

  async function acceptAll() {
    await run.settled();
    if (waiting().length) await tab.change("grade", { grades: Object.fromEntries(waiting().map(({ key }) => [key, shareOf(run.view, key).grade])) });
  }

  function drawGrades() {
    const { red_cells, signed, film: decided } = run.view;
    acceptAllButton.disabled = signed || !waiting().length;
    redraw(grades, [red_cells, signed, decided.grades, current.key], () => gradesTable(tab, rows, { current, onPick: pick }));
    if (grades.scrolledTo !== current) grades.querySelector("[aria-current]").scrollIntoView({ block: "nearest" });
    grades.scrolledTo = current;
  }

  function drawShape() {
    const cells = film.galleries[current.key] ?? [], share = shareOf(run.view, current.key);
    const nearest = film.pictures.findIndex((picture) => ofShape(picture).length);
    if (nearest >= 0 && !ofShape(viewer.picture).length) viewer.show(nearest);
    else viewer.drawMarks();
    const tile = (cell) => h("figure", { class: "spot", title: cell.picture === undefined ? "See it large" : "Show it in its field",
      onclick: () => (cell.picture === undefined ? showCell(cell) : viewer.goTo(cell)) }, tab.closeUp(cell, `Red cell ${cell.id}`));
    fill(gallery, h("h2", {}, capital(current.name)),
      h("p", { class: "soft" }, !share ? "No grade is suggested. Judge it on the monolayer, or at the microscope."
        : `${thousands(share.count)} of ${thousands(run.view.red_cells.assessed)}${cells.length < share.count ? `; the first ${cells.length} shown` : ""}`),
      h("div", { class: "spots" }, cells.map(tile))).scrollTop = 0;
  }

  const actions = { ARROWUP: () => step(-1), ARROWDOWN: () => step(1), ENTER: accept, A: acceptAll,
    ...Object.fromEntries([0, 1, 2, 3].map((grade) => [grade, () => give(grade)])) };
  actions.DELETE = actions.BACKSPACE = () => current.grades.length && tab.change("grade", { grades: { [current.key]: null } });
  const { red_cells } = run.view;
  fill(root, h("div", { class: "film" },
    h("aside", { class: "card column" },
      h("div", { class: "row" }, h("h2", {}, red_cells ? `${thousands(red_cells.assessed)} red cells` : "Grades"), red_cells && acceptAllButton),
      tab.notAssessed("red_cells"), h("p", { class: "soft" }, red_cells && "Dashed: suggested. ", "Purple: yours, and reported."),
      grades, tab.controls(HELP, actions, viewer)),
    viewer.element,
    h("aside", { class: "card column" }, red_cells && size(tab), gallery)));
  viewer.show(0);
  run.follow(signal, drawGrades);
  drawShape();
});

function size(tab) {
  const { diameter_um, diameter_sd_um, diameter_cv_percent, central_pallor, notes } = tab.run.view.red_cells;
  return h("div", {}, h("h2", {}, "Diameter, µm"),
    tab.notAssessed("red_cell_size") || [histogram(tab.film.histogram, diameter_um), h("p", {}, `Mean ${diameter_um.toFixed(1)}, SD ${diameter_sd_um.toFixed(2)}, CV ${diameter_cv_percent}%`)],
    h("p", {}, `Central pallor: ${Math.round(100 * central_pallor)}% of the width`), notes.map((note) => banner("warn", note)));
}
