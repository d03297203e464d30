// Red cells that may hold a parasite or another body, likeliest first, to confirm or dismiss.
import { banner, button, dialog, fill, h, redraw } from "../parts/dom.js";
import { plural } from "../parts/words.js";
import { filmTab, thousands } from "./film_tab.js";
import { Viewer, ring } from "./viewer.js";

const VERDICTS = { parasite: ["P", "Parasite", "! Parasite"], inclusion: ["I", "Other inclusion", "✓ Inclusion"], dismissed: ["D", "Dismiss", "× Dismissed"] };
const HELP = [
  ["P, I, D", "Parasite, other inclusion or dismiss, and go on"],
  ["Delete", "Leave it unjudged again"],
  ["Arrows", "Choose a cell"],
  ["Wheel, + and −, drag", "Zoom and pan its field"],
];

export const parasitesTab = filmTab((root, signal, tab) => {
  const { run, film } = tab, verdictOf = (cell) => run.view.film.verdicts[cell.id];
  const others = [...film.pictures.map((picture) => picture.red_cells), ...Object.values(film.galleries)].flat();
  const pickedOut = new Map(others.filter((cell) => !cell.candidate && verdictOf(cell)).map((cell) => [cell.id, cell])).values();
  const cells = [...film.candidates, ...pickedOut], [standing, large] = [h("div", { class: "scrolling" }), h("div", { class: "enlarged" })];
  const tiles = cells.map((cell, at) => h("figure", { role: "option", onclick: () => pick(at) }, tab.closeUp(cell, `Red cell ${cell.id}`), h("figcaption")));
  let current = Math.max(0, cells.findIndex((cell) => !verdictOf(cell)));
  const viewer = new Viewer(run, signal, film.pictures, { marksOf: (picture) => [[ring(picture, cells[current], 1.5 * cells[current].um, "shape")], ""] });

  function pick(at) {
    if (!cells[at]) return;
    tiles[current].ariaSelected = "false";
    tiles[(current = at)].ariaSelected = "true";
    tiles[at].scrollIntoView({ block: "nearest" });
    fill(large, tab.closeUp(cells[at], "The red cell, enlarged"));
    viewer.element.hidden = cells[at].picture === undefined;
    viewer.goTo(cells[at]);
  }

  function judge(verdict) {
    if (!cells.length) return;
    tab.change("judge", { red_cell_ids: [cells[current].id], verdict });
    if (verdict) pick(current + 1);
  }

  async function dismissTheRest() {
    await run.settled();
    const red_cell_ids = cells.filter((cell) => !verdictOf(cell)).map((cell) => cell.id);
    const asked = h("p", {}, `Have you looked at the ${plural(red_cell_ids.length, "cell")} not yet judged, and seen no inclusion in them?`);
    if (await dialog("Dismiss the rest", asked, { action: "Dismiss them" })) await tab.change("judge", { red_cell_ids, verdict: "dismissed" });
  }

  function summary() {
    const { inclusions, confirmed, signed, film: { parasite_flag } } = run.view, left = cells.filter((cell) => !verdictOf(cell)).length;
    if (!inclusions) return tab.notAssessed("inclusions");
    const { candidates, red_cells_looked_at } = inclusions;
    return [
      h("p", { class: "headline" }, `${plural(candidates, "candidate")} among ${thousands(red_cells_looked_at)} red cells`),
      parasite_flag && banner("bad", "! More than the usual few. Look at them."),
      h("p", {}, "A search of this size cannot rule out malaria. Stain deposit and platelets that lie on a red cell can look alike."),
      film.candidates.length < candidates && h("p", { class: "soft" }, `The run keeps pictures of ${film.candidates.length} of them.`),
      confirmed.parasites ? banner("note", `In the report: ${confirmed.parasites}`) : banner("warn", "The report says “not assessed”."),
      cells.length > 0 && !signed && [
        h("div", { class: "row" }, Object.entries(VERDICTS).map(([verdict, [key, text]]) => button(`${text} (${key})`, () => judge(verdict)))),
        h("p", {}, button(`Dismiss the other ${left}…`, dismissTheRest, { hidden: !left }))],
    ];
  }

  const across = () => tiles.filter((tile) => tile.offsetTop === tiles[0].offsetTop).length;
  const actions = {
    ...Object.fromEntries(Object.entries(VERDICTS).map(([verdict, [key]]) => [key, () => judge(verdict)])),
    DELETE: () => judge(null), BACKSPACE: () => judge(null),
    ARROWLEFT: () => pick(current - 1), ARROWRIGHT: () => pick(current + 1), ARROWUP: () => pick(current - across()), ARROWDOWN: () => pick(current + across()),
  };
  viewer.element.hidden = true;
  fill(root, h("div", { class: "film parasites" },
    h("aside", { class: "card column" }, h("h2", {}, "Parasites and other inclusions"), standing, tab.controls(HELP, actions, viewer)),
    h("section", { class: "card scrolling" }, h("div", { class: "spots", role: "listbox", "aria-label": "Candidates, likeliest first" }, tiles),
      !cells.length && h("p", { class: "soft empty" }, "There is no candidate to show.")),
    h("aside", { class: "column" }, large, viewer.element)));
  run.follow(signal, () => {
    const { film: decided, confirmed, signed } = run.view;
    redraw(standing, [decided.verdicts, decided.parasite_flag, confirmed.parasites, signed], summary);
    for (const [at, cell] of cells.entries()) {
      tiles[at].className = `spot ${verdictOf(cell) ?? ""}`;
      tiles[at].lastChild.textContent = VERDICTS[verdictOf(cell)]?.[2] ?? `${at + 1}`;
    }
  });
  pick(current);
});
