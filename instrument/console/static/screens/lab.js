// The lab's settings. Each box writes into `form`, which is sent whole.
import { button, field, fill, h } from "../parts/dom.js";
import { get, post } from "../parts/server.js";
import { capital } from "../parts/words.js";

const TABLES = {
  ranges: ["Range, ×10⁹/L", "Low", "High"], critical: ["Critical, ×10⁹/L", "Below", "Above"],
  percent_ranges: ["Range, %", "Low", "High"], percent_critical: ["Critical, %", "Below", "Above"],
};
let unsaved = null; // outlasts a visit to another screen
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

const box = (tag, holder, key, attributes) =>
  Object.assign(h(tag, { autocomplete: "off", oninput: ({ target }) => (holder[key] = target.value), ...attributes }), { value: holder[key] });

function limitsTable({ limits }, classes) {
  const tables = Object.entries(TABLES);
  return h("table", {},
    h("thead", {}, h("tr", {}, h("td", { width: 190 }), tables.map(([, [title]]) => h("th", { colspan: 2 }, title))),
      h("tr", {}, h("td"), tables.map(([, [, ...ends]]) => ends.map((end) => h("th", {}, end))))),
    h("tbody", {}, classes.map(([key, name]) => h("tr", {}, h("th", {}, capital(name)),
      tables.map(([table, [title, ...ends]]) => ends.map((end, at) => h("td", {},
        limits[table][key] && box("input", limits[table][key], at, { inputmode: "decimal", "aria-label": `${name}: ${title}, ${end}` }))))))));
}

function gradesTable({ grades }, findings) {
  const ends = ["1+ from", "2+ from", "3+ over"];
  return h("table", { class: "grade-limits" }, h("thead", {}, h("tr", {}, h("td", { width: 190 }), ends.map((end) => h("th", {}, end)))),
    h("tbody", {}, Object.entries(grades).map(([shape, boxes]) => h("tr", {}, h("th", {}, capital(findings[shape])),
      ends.map((end, at) => h("td", {}, box("input", boxes, at, { inputmode: "decimal", "aria-label": `${findings[shape]}: ${end}` })))))));
}

function editableList(items, what, blank, boxesAt) {
  const list = h("div", { class: "column" });
  const change = (edit) => () => (edit(), draw(), list.dispatchEvent(new Event("input", { bubbles: true })));
  const add = () => (change(() => items.push(blank()))(), list.children[items.length - 1].firstChild.focus());
  const draw = () => fill(list,
    items.map((_, at) => h("div", { class: "row item" }, boxesAt(at), button("Remove", change(() => items.splice(at, 1))))),
    h("div", {}, button(`Add a ${what}`, add)));
  return draw();
}

export async function labScreen(root) {
  show(root, unsaved ?? (await get("lab")), unsaved ? "Not saved yet" : "");
}

function show(root, lab, standing) {
  const { form, classes, labels, findings, file } = lab, state = h("span", { role: "status" }, standing);
  const tell = (text, kind = "") => Object.assign(state, { textContent: text, className: kind });
  const countsAs = (pair) => h("select", { "aria-label": "Counts as", oninput: ({ target }) => (pair[1] = target.value) },
    labels.map(([label, name]) => h("option", { value: label, selected: label === pair[1] }, name)));
  const discard = async () => ((unsaved = null), show(root, await get("lab"), ""));

  async function onsubmit(event) {
    event.preventDefault();
    try {
      const sent = JSON.stringify(form), saved = await post("lab", { version: lab.version, form });
      lab.version = saved.version;
      if (sent !== JSON.stringify(form)) return; // more was typed meanwhile
      unsaved = null;
      show(root, saved, "✓ Saved");
    } catch (error) {
      tell(error.message, "problem");
    }
  }

  const scrolled = root.scrollTop;
  fill(root, h("div", { class: "page lab" }, h("form", { class: "card", onsubmit, oninput: () => ((unsaved = lab), tell("Not saved yet")) },
    h("h1", {}, "Lab settings"), h("p", { class: "soft" }, `They are kept in ${file}. A result that has been signed keeps the settings that it was signed with.`),
    field("Name, at the head of each report", box("input", form, "name", { maxlength: 200 })),
    h("h2", {}, "Ranges and critical limits"), h("p", { class: "soft" }, "An empty box sets no limit. A value past a critical limit calls for someone to be told."),
    limitsTable(form, classes),
    h("h2", {}, "Red-cell grades"), h("p", { class: "soft" }, "The share of red cells, in %, at which each grade is suggested. 1+ may be left empty. An emptied row goes back to its default."),
    gradesTable(form, findings),
    h("h2", {}, "Platelet estimate"), h("p", { class: "soft" }, "Used when no RBC count is entered: platelets per eyepiece field under oil, times your factor."),
    h("div", { class: "row" }, field("Factor, ×10⁹/L for one platelet a field", box("input", form, "platelet_factor", { inputmode: "decimal" })),
      field("That field’s diameter, µm", box("input", form, "platelet_field_um", { inputmode: "decimal" }))),
    h("h2", {}, "Sub-labels"), h("p", { class: "soft" }, "Your own words for cells, and the class that each counts as."),
    editableList(form.sub_labels, "sub-label", () => ["", labels[0][0]],
      (at) => [box("input", form.sub_labels[at], 0, { maxlength: 60, "aria-label": "Sub-label" }), "counts as", countsAs(form.sub_labels[at])]),
    h("h2", {}, "Stock comments"), h("p", { class: "soft" }, "Offered to whoever signs."),
    editableList(form.comments, "comment", () => "", (at) => box("textarea", form.comments, at, { rows: 1, maxlength: 500, "aria-label": "Stock comment" })),
    h("h2", {}, "Cell location"), h("div", { class: "row" }, field("Pass mark, % of cells found", box("input", form, "location_pass_percent", { inputmode: "decimal" }))),
    h("div", { class: "row save" }, h("button", { class: "primary" }, "Save"), button("Discard changes", discard), state))));
  root.scrollTop = scrolled;
}
