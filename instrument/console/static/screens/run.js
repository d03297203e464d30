// What every tab of a run shares: who it is, how it stands, and what can be done with it.
import { banner, button, fill, h, redraw } from "../parts/dom.js";
import { command } from "../parts/microscope.js";
import { OpenRun } from "../parts/open_run.js";
import { repeat, runLink } from "../parts/server.js";
import { capital, counted, moment, stateBadge } from "../parts/words.js";
import { amendDialog, historyDialog, signDialog } from "../review/dialogs.js";
import { reviewTab } from "../review/tab.js";
import { fieldsTab } from "./fields.js";
import { reportTab } from "./report.js";
import { watchTab } from "./watch.js";

const TABS = { scan: ["Scan", watchTab], review: ["Review", reviewTab], fields: ["Location check", fieldsTab], report: ["Report and export", reportTab] };

export async function runScreen(root, signal, name, tab) {
  const run = new OpenRun(name);
  await run.refresh();
  if (signal.aborted) return;
  if (!Object.hasOwn(TABS, tab)) tab = run.view.state === "scanning" ? "scan" : "review";
  const title = run.view.sample || name;
  const [state, actions] = [h("div", { class: "row" }), h("div", { class: "row push" })];
  const [notes, body] = [h("div"), h("div", { class: "tab" })];
  const tabs = Object.entries(TABS).filter(([key]) => run.view.origin !== "images" || key !== "scan");
  document.title = `${title} · smearscan`;
  fill(root, h("div", { class: "run-head" },
    h("div", { class: "identity" }, h("h1", { title }, title), h("div", { class: "soft" }, `${moment(run.view.started_at)} · ${run.view.name}`)),
    state, h("nav", { "aria-label": "This run" }, tabs.map(([key, [text]]) => h("a", { href: runLink(name, key), "aria-current": key === tab && "page" }, text))),
    actions), notes, body);
  run.follow(signal, () => {
    const { view } = run;
    redraw(state, [view.state, view.status], () => [stateBadge(view), view.origin === "simulator" && h("span", { class: "badge short" }, "Simulated")]);
    redraw(actions, [view.state, view.status, view.target_count], () => actionButtons(run));
    const lines = notesOf(view);
    redraw(notes, lines, () => lines.map(([kind, text]) => banner(kind, text)));
  });
  repeat(signal, () => (run.view.state === "scanning" ? 1000 : 2000), async () => document.hidden || run.refresh());
  await TABS[tab][1](body, signal, run);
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
  return [
    view.lab_problem && ["bad", view.lab_problem],
    !["complete", "running"].includes(view.status) && ["bad", `Incomplete count: ${reason}`],
    view.signed && ["good", `✓ Signed by ${view.signed_by}, ${moment(view.signed_at)}. Only an amendment can change it.`],
    view.state === "amending" && ["warn", `Amendment open: ${view.amendment_reason} · It is unsigned until you sign again.`],
  ].filter(Boolean);
}
