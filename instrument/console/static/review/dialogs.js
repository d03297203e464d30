import { banner, dialog, field, fill, h, table } from "../parts/dom.js";
import { nameInput, setOperator } from "../parts/operator.js";
import { get } from "../parts/server.js";
import { counted, moment, plural } from "../parts/words.js";

export function wbcInputs(view = {}, focus = "") {
  const [wbc, rbc] = [view.wbc_e9_per_l, view.rbc_e12_per_l].map((value) => h("input", { inputmode: "decimal", autocomplete: "off", value }));
  rbc.autofocus = focus === "rbc";
  const corrected = h("input", { type: "checkbox", checked: view.wbc_already_corrected });
  return {
    fields: [field("WBC count, ×10⁹/L (optional)", wbc), h("label", {}, corrected, " The counter has corrected it for nucleated red cells"),
      field("RBC count, ×10¹²/L (optional)", rbc)],
    values: () => ({ wbc: wbc.value.trim(), already_corrected: corrected.checked, rbc: rbc.value.trim() }),
  };
}

/** The change is made against the run as `summary` shows it. If that is refused, the summary catches up. */
function changeDialog(run, { title, summary, content, action, path, values }) {
  const name = nameInput(), shown = h("div", {}, summary?.());
  let { revision } = run;
  const submit = async () => {
    try {
      await run.change(path, { by: name.value, revision, ...values() });
    } catch (error) {
      await run.settled();
      ({ revision } = run);
      fill(shown, summary?.());
      throw error;
    }
    setOperator(name.value);
  };
  return dialog(title, [shown, content, field("Your name", name)], { action, submit });
}

export function wbcDialog(run, focus) {
  const { fields, values } = wbcInputs(run.view, focus), atFirst = run.view.wbc_e9_per_l;
  const summary = () => run.view.wbc_e9_per_l !== atFirst && banner("warn", `The WBC count is now ${run.view.wbc_e9_per_l ?? "empty"}.`);
  return changeDialog(run, { title: "The counter’s WBC and RBC", summary, content: fields, action: "Save", path: "wbc", values });
}

export async function signDialog(run) {
  await run.settled();
  const { view } = run;
  if (!view.counted && !Object.values(view.confirmed).some((part) => part && Object.keys(part).length)) return dialog("Nothing to sign", banner("warn", "No leukocytes were counted, so there is no result to sign."));
  if (view.awaiting_review) {
    const text = `${plural(view.awaiting_review, "flagged cell")} not yet seen. In Review, press Enter to go through them.`;
    return dialog("Not ready to sign", banner("warn", text));
  }
  const comment = h("textarea", { rows: 3, maxlength: 2000, autofocus: true }, view.comment), release = h("input", { type: "checkbox" });
  return changeDialog(run, {
    title: `Sign ${view.sample || run.name}`, summary: () => resultToSign(run.view, release),
    content: [field("Comment (optional)", comment), stockComments(view.stock_comments, comment)],
    action: "Sign", path: "sign", values: () => ({ comment: comment.value, release_count: release.checked }),
  });
}

function resultToSign(view, release) {
  const parts = (row) => view.sub_classes.filter((sub) => sub.label === row.label).map((sub) => ` · ${sub.count} ${sub.sub_label}`).join("");
  const line = (row) => h("tr", {}, [row.heading + (row.in_count ? "" : " (outside the count)") + parts(row), row.count, row.percent?.text]
    .map((text, column) => h("td", { class: !column && "wrap" }, text)));
  return [
    view.critical_untold.length > 0 && banner("bad", `Critical, and nobody is recorded as told: ${view.critical_untold.join(" ")}`),
    (view.needs_release || view.low_count) && banner("warn", view.low_count ?? `${counted(view)} cells were counted, and the run is not complete.`,
      view.needs_release && h("label", {}, release, " Release it as final, stated as such. Otherwise it stays preliminary.")),
    table({ class: "list" }, [`${view.counted} cells counted`, "n", "Per 100"], view.classes.filter((row) => row.count).map(line)),
    filmToSign(view),
    view.flags.length > 0 && banner("warn", view.flags.join(" ")),
  ];
}

function filmToSign({ confirmed, film }) {
  const graded = Object.keys(confirmed.grades).length;
  const parts = [["Grades", graded && `${plural(graded, "finding")} graded: ${film.stated.join(", ") || "none raised"}`],
    ["Platelets", confirmed.platelets], ["Parasites", confirmed.parasites]];
  return parts.map(([name, text]) => h("p", {}, h("strong", {}, `${name}: `), text || "not assessed"));
}

function stockComments(phrases, comment) {
  const onchange = ({ target }) => {
    comment.value = [comment.value.trim(), target.value].filter(Boolean).join(" ");
    target.value = "";
  };
  const options = [h("option", { value: "" }, "Add a stock phrase…"), phrases.map((phrase) => h("option", {}, phrase))];
  return phrases.length > 0 && h("select", { class: "stock", "aria-label": "Stock phrases", onchange }, options);
}

export function toldDialog(run) {
  const whom = h("input", { required: true, maxlength: 300, placeholder: "Name, ward, and how" });
  return changeDialog(run, {
    title: "Critical result", summary: () => banner("bad", run.view.critical.join(" ")), content: field("Who was told", whom),
    action: "Record", path: "told", values: () => ({ whom: whom.value }),
  });
}

export function amendDialog(run) {
  const reason = h("textarea", { rows: 2, required: true, maxlength: 2000 });
  const content = [h("p", {}, "The earlier signature stays on record, and the report shows the reason and what changed."), field("Reason", reason)];
  return changeDialog(run, { title: "Amend a signed result", content, action: "Open amendment", path: "amend", values: () => ({ reason: reason.value }) });
}

export async function historyDialog(run) {
  await run.settled();
  const rows = (await get(`${run.path}/history`)).reverse().map(({ at, by, text }) =>
    h("tr", {}, h("td", {}, moment(at)), h("td", {}, by), h("td", { class: "wrap" }, text)));
  return dialog("History", rows.length ? h("div", { class: "scroll" }, table({ class: "list" }, ["When", "Who", "What"], rows))
    : h("p", {}, "Nobody has changed this run."), { wide: true });
}
