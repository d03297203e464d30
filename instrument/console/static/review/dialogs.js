import { banner, dialog, field, h, table } from "../parts/dom.js";
import { nameInput, setOperator } from "../parts/operator.js";
import { get } from "../parts/server.js";
import { counted, moment, plural } from "../parts/words.js";

export function wbcInputs(value, alreadyCorrected) {
  const count = h("input", { inputmode: "decimal", autocomplete: "off", value });
  const corrected = h("input", { type: "checkbox", checked: alreadyCorrected });
  return {
    fields: [field("WBC count, ×10⁹/L (optional)", count), h("label", {}, corrected, " The counter has corrected it for nucleated red cells")],
    values: () => ({ wbc: count.value.trim(), already_corrected: corrected.checked }),
  };
}

/** The change is made against the run as it stood when the dialog opened. */
function changeDialog(run, title, content, action, path, values) {
  const name = nameInput(), { revision } = run;
  const submit = async () => {
    await run.change(path, { by: name.value, revision, ...values() });
    setOperator(name.value);
  };
  return dialog(title, [content, field("Your name", name)], { action, submit });
}

export function wbcDialog(run) {
  const { fields, values } = wbcInputs(run.view.wbc_e9_per_l, run.view.wbc_already_corrected);
  return changeDialog(run, "WBC count", fields, "Save", "wbc", values);
}

export async function signDialog(run) {
  await run.settled();
  const { view } = run, comment = h("textarea", { rows: 2, maxlength: 2000 });
  if (view.awaiting_review) {
    const text = `${plural(view.awaiting_review, "flagged cell")} not yet seen. In Review, press Enter to go through them.`;
    return dialog("Not ready to sign", banner("warn", text));
  }
  const content = [
    view.status !== "complete" && banner("bad", `Only ${counted(view)} cells were counted. It stays marked as incomplete.`),
    table({ class: "list" }, [`${view.counted} cells counted`, "n", "Per 100"], view.classes.filter((row) => row.count)
      .map((row) => h("tr", {}, [row.heading + (row.in_count ? "" : " (outside the count)"), row.count, row.percent].map((text) => h("td", {}, text))))),
    view.flags.length > 0 && banner("warn", view.flags.join(" ")), field("Comment (optional)", comment),
  ];
  return changeDialog(run, `Sign ${view.sample || run.name}`, content, "Sign", "sign", () => ({ comment: comment.value }));
}

export function amendDialog(run) {
  const reason = h("textarea", { rows: 2, required: true, maxlength: 2000 });
  const content = [h("p", {}, "The earlier signature stays on record, and the report shows the reason and what changed."), field("Reason", reason)];
  return changeDialog(run, "Amend a signed result", content, "Open amendment", "amend", () => ({ reason: reason.value }));
}

export async function historyDialog(run) {
  await run.settled();
  const rows = (await get(`${run.path}/history`)).reverse().map(({ at, by, text }) =>
    h("tr", {}, h("td", {}, moment(at)), h("td", {}, by), h("td", { class: "wrap" }, text)));
  return dialog("History", rows.length ? h("div", { class: "scroll" }, table({ class: "list" }, ["When", "Who", "What"], rows))
    : h("p", {}, "Nobody has changed this run."), { wide: true });
}
