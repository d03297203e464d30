// What every tab of a run shares: who it is, how it stands, and what can be done with it.
import { banner, button, fill, h, redraw } from "../parts/dom.js";
import { command, setTitle } from "../parts/microscope.js";
import { OpenRun } from "../parts/open_run.js";
import { get, repeat, runLink } from "../parts/server.js";
import { capital, counted, moment, stateBadge } from "../parts/words.js";
import { parasitesTab } from "../film/parasites.js";
import { plateletsTab } from "../film/platelets.js";
import { redCellsTab } from "../film/red_cells.js";
import { amendDialog, historyDialog, signDialog } from "../review/dialogs.js";
import { criticalBanner } from "../review/critical.js";
import { reviewTab } from "../review/tab.js";
import { fieldsTab } from "./fields.js";
import { printOnCtrlP } from "./printing.js";
import { reportTab } from "./report.js";
import { watchTab } from "./watch.js";

const TABS = {
  scan: ["Scan", watchTab], review: ["Review", reviewTab], "red-cells": ["Red cells", redCellsTab], platelets: ["Platelets", plateletsTab],
  parasites: ["Parasites", parasitesTab], fields: ["Location check", fieldsTab], report: ["Report and export", reportTab],
};

export async function runScreen(root, signal, name, tab) {
  const run = new OpenRun(name);
  await run.refresh();
  if (signal.aborted) return;
  if (!Object.hasOwn(TABS, tab)) tab = run.view.state === "scanning" ? "scan" : "review";
  const title = run.view.sample || name;
  const [state, actions] = [h("div", { class: "row standing" }), h("div", { class: "row push" })];
  const [notes, waysOn, body] = [h("div", { class: "notes" }), h("div", { class: "notes" }), h("div", { class: "tab" })];
  const tabs = Object.entries(TABS).filter(([key]) => run.view.origin !== "images" || key !== "scan");
  setTitle(title);
  fill(root, h("div", { class: "run-head" },
    h("div", { class: "identity" }, h("h1", { title }, title), h("div", { class: "soft" }, `${moment(run.view.started_at)} · ${run.view.name}`)),
    state, h("nav", { "aria-label": "This run" }, tabs.map(([key, [text]]) => h("a", { href: runLink(name, key), "aria-current": key === tab && "page" }, text))),
    actions), criticalBanner(signal, run), notes, waysOn, body);
  run.follow(signal, () => {
    const { view } = run;
    redraw(state, [view.state, view.status], () => [stateBadge(view), view.origin === "simulator" && h("span", { class: "badge short" }, "Simulated")]);
    redraw(actions, [view.state, view.status, view.target_count], () => actionButtons(run));
    root.querySelector(".run-head nav [href$=parasites]").classList.toggle("flagged", Boolean(view.film.parasite_flag));
    const lines = notesOf(view);
    redraw(notes, lines, () => lines.map(([kind, text]) => banner(kind, text)));
  });
  run.follow(signal, () => drawWaysOn(waysOn, run));
  printOnCtrlP(root, signal, run);
  repeat(signal, () => (run.view.state === "scanning" ? 1000 : 2000), async () => document.hidden || run.refresh());
  await TABS[tab][1](body, signal, run);
}

async function drawWaysOn(element, run) {
  const keyOf = ({ status, reason, signed, target_count }) => JSON.stringify([status, reason, signed, target_count]);
  const key = keyOf(run.view);
  if (element.askedFor === key) return;
  element.askedFor = key;
  const { next_step, back_to } = await get(`${run.path}/ways-on`);
  const goBack = async ({ target }) => {
    target.disabled = true;
    await command(`${run.path}/take-back-extension`).finally(() => (target.disabled = false));
    await run.refresh();
  };
  if (element.askedFor === key) fill(element, next_step && banner("note", next_step, back_to && button(`Go back to the count of ${back_to}`, goBack)));
}

function actionButtons(run) {
  const { status, signed, target_count, origin } = run.view;
  const goOn = (count) => async () => {
    await command(`${run.path}/resume`, { count });
    await run.refresh();
    location.hash = runLink(run.name, "scan");
  };
  const canScan = status !== "running" && !signed && origin !== "images";
  return [
    canScan && status !== "complete" && button("Resume", goOn(null)),
    canScan && status === "complete" && [200, 400].filter((count) => count > target_count).map((count) => button(`Extend to ${count}`, goOn(count))),
    button("History", () => historyDialog(run)),
    signed ? button("Amend…", () => amendDialog(run)) : button("Sign…", () => signDialog(run), { class: "primary", disabled: status === "running" }),
  ];
}

function notesOf(view) {
  const reason = view.status === "short" ? view.reason : `${counted(view)}. ${capital(view.reason)}`;
  const ending = view.counted === view.target_count ? `The count is full, but the scan did not end well. ${capital(view.reason)}` : `Incomplete count: ${reason}`;
  return [
    view.loss && ["bad", view.loss],
    view.held_table && ["warn", view.held_table],
    view.lab_problem && ["bad", view.lab_problem],
    !["complete", "running"].includes(view.status) && [view.standing === "preliminary" ? "bad" : "warn", ending],
    view.status === "complete" && view.needs_release && ["warn", view.low_count],
    view.signed && ["good", `✓ Signed by ${view.signed_by}, ${moment(view.signed_at)}. Only an amendment can change it.`],
    view.state === "amending" && ["warn", `Amendment open: ${view.amendment_reason} · It is unsigned until you sign again.`],
  ].filter(Boolean);
}
