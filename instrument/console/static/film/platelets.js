// The platelets on their fields, to add or remove, and the estimate to confirm.
import { banner, button, fill, h, redraw } from "../parts/dom.js";
import { plural } from "../parts/words.js";
import { wbcDialog } from "../review/dialogs.js";
import { filmTab, thousands } from "./film_tab.js";
import { gradesTable } from "./grades.js";
import { VIEWER_HELP, Viewer, ring, spotAt } from "./viewer.js";

const REACH_UM = 1.5; // a click this near a mark is meant for it
const RING_MARGIN_UM = 2.5;
const ADDED_UM = { platelet: 2.5, clump: 10 };
const HELP = [
  ["Click", "Add a platelet. On a ring, remove it or put it back"],
  ["Shift-click", "Add a clump"],
  ["Enter", "Next field"],
  ["C", "Confirm the count"],
  ...VIEWER_HELP,
];

export const plateletsTab = filmTab((root, signal, tab) => {
  const { run, film } = tab, [figures, closeUps] = [h("div", { class: "scrolling" }), h("div", { class: "scrolling" })];
  const isRemoved = (spot) => run.view.film.removed_platelets.includes(spot.id);
  const toggle = (spot) => tab.change("keep-platelet", { platelet_id: spot.id, counts: isRemoved(spot) });
  const confirm = () => run.view.platelets && tab.change("confirm-platelets", { confirmed: true });
  const addedIn = ({ field, corner_px: [left, top], size_px: [width, height] }) => run.view.film.added_platelets
    .filter(({ x, y, ...mark }) => mark.field === field && x >= left && x < left + width && y >= top && y < top + height)
    .map((mark) => ({ ...mark, um: ADDED_UM[mark.clump ? "clump" : "platelet"], counted: true, added: true }));
  const spotsIn = (picture) => [...picture.platelets, ...addedIn(picture)];
  const kindOf = (spot) => (!spot.counted ? "elsewhere" : isRemoved(spot) ? "removed" : spot.added ? "added" : spot.clump ? "clump" : "platelet");

  const viewer = new Viewer(run, signal, film.pictures, {
    marksOf: (picture) => [spotsIn(picture).map((spot) => ring(picture, spot, spot.um + RING_MARGIN_UM, kindOf(spot))),
      plural(spotsIn(picture).filter((spot) => spot.counted && !spot.clump && !isRemoved(spot)).length, "platelet")],
    async onPoint(point, { shiftKey }) {
      const { picture } = viewer;
      await run.settled(); // a second click on the same place must find the first one's mark
      const spot = spotAt(picture, spotsIn(picture).map((each) => ({ ...each, um: each.um + REACH_UM })), point, REACH_UM);
      if (!spot) tab.change("add-platelet", { field: picture.field, at_px: [point.x, point.y].map(Math.round), counts: true, clump: shiftKey });
      else if (spot.added) tab.change("add-platelet", { field: picture.field, at_px: [spot.x, spot.y], counts: false, clump: spot.clump });
      else if (spot.counted) toggle(spot);
    },
  });

  function estimate() {
    const { platelets, confirmed, signed, rbc_e12_per_l, film: { estimate: shown, platelets_outdated } } = run.view;
    if (!shown) return tab.notAssessed("platelets");
    const isConfirmed = confirmed.platelets && !platelets_outdated;
    const pictured = film.pictures.flatMap(spotsIn).filter((spot) => spot.counted && !spot.clump && !isRemoved(spot)).length;
    return [
      h("p", { class: "headline" }, shown.headline, !["", "N"].includes(shown.mark) && h("b", { class: "mark" }, ` ${shown.mark}`)),
      shown.details.map((text) => h("p", {}, text)),
      h("p", {}, `${plural(platelets.clumps, "clump")} seen. `, platelets.tail_fields > 0 && `${plural(platelets.tail_fields, "field")} at the tail looked at.`),
      pictured < platelets.counted && h("p", { class: "soft" }, `The pictures show ${thousands(pictured)} of the ${thousands(platelets.counted)}. The rest stand as the machine counted them.`),
      isConfirmed ? banner("good", "✓ Confirmed, and in the report.")
        : banner("warn", confirmed.platelets ? `More film has been counted since. The report still says: ${confirmed.platelets}` : "A suggestion. It is not reported until you confirm it."),
      !signed && h("div", { class: "row" }, !isConfirmed && button("Confirm (C)", confirm, { class: "primary" }),
        confirmed.platelets && button("Withdraw", () => tab.change("confirm-platelets", { confirmed: false })),
        button(rbc_e12_per_l ? "Change RBC…" : "Enter RBC…", () => wbcDialog(run, "rbc"))),
    ];
  }

  const group = (title, spots) => [h("h2", {}, title), !spots.length ? h("p", { class: "soft" }, "None pictured.")
    : h("div", { class: "spots" }, spots.map((spot) => h("figure", { class: `spot ${isRemoved(spot) ? "dismissed" : ""}`, onclick: () => toggle(spot) },
      tab.closeUp(spot, `Platelet ${spot.id}`), h("figcaption", {}, isRemoved(spot) ? "× Removed" : `${spot.um} µm`))))];
  const key = (kind, text) => h("span", {}, h("i", { class: `key ${kind}` }), text);

  fill(root, h("div", { class: "film" },
    h("aside", { class: "card column" }, h("h2", {}, "Platelets"), figures,
      h("p", { class: "legend" }, key("platelet", "Platelet"), key("clump", "Clump"), key("added", "Added"), key("removed", "Removed"), key("elsewhere", "Not counted here")),
      h("p", { class: "soft" }, "Click a missed platelet to add it, or a ring to remove it."),
      tab.controls(HELP, { ENTER: () => viewer.step(1), C: confirm }, viewer)),
    viewer.element, h("aside", { class: "card column" }, closeUps)));
  viewer.show(0);
  run.follow(signal, () => {
    const { view } = run, all = film.platelet_close_ups;
    viewer.drawMarks();
    redraw(figures, [view.film, view.confirmed, view.signed], () => [estimate(), gradesTable(tab, film.findings.filter((row) => row.part === "platelets"))]);
    redraw(closeUps, view.film.removed_platelets, () => [group("Clumps", all.filter((spot) => spot.clump)), group("Large platelets", all.filter((spot) => !spot.clump)),
      all.length > 0 && h("p", { class: "soft" }, "Click one to remove it, or to put it back.")]);
  });
});
