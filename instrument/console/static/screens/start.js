import { banner, button, dialog, field, fill, h, redraw } from "../parts/dom.js";
import { command, followMicroscope } from "../parts/microscope.js";
import { askForName, operatorName } from "../parts/operator.js";
import { marked, protocolChoice } from "../parts/protocols.js";
import { get, runLink } from "../parts/server.js";
import { STATES, areaText, moment, plural } from "../parts/words.js";
import { wbcInputs } from "../review/dialogs.js";
import { runTable } from "./runs.js";

export async function startScreen(root, signal) {
  const [protocol, about] = await Promise.all([protocolChoice(), get("about")]);
  const sample = h("input", { class: "large", required: true, maxlength: 200, autocomplete: "off", placeholder: "Type it, or scan the barcode" });
  const wbc = wbcInputs();
  const [details, repeated, busy, recent] = [h("div"), h("div"), h("div"), h("div")];
  const problem = h("p", { class: "problem", role: "alert" });
  const start = h("button", { class: "primary large" }, "Start scan");
  let starting = false, pause;

  function describe() {
    const chosen = protocol.chosen(), area = marked.area ?? chosen.area;
    fill(details, chosen.problem ? banner("bad", chosen.problem) : [
      h("p", { class: "soft" }, `${chosen.count} cells on ${chosen.rig}, ${chosen.method} method. `,
        area ? `Area: ${areaText(area)}. ` : "Finds the monolayer itself. ",
        marked.area ? button("Clear the area", () => ((marked.area = null), describe())) : h("a", { href: "#/microscope" }, "Mark an area")),
      chosen.simulated && banner("note", "Simulated microscope and slide: the result is nobody’s. ",
        !protocol.hasHardware && `For your own microscope, put its protocol in the “protocols” folder of ${about.folder}.`),
    ]);
  }

  async function earlierRuns() {
    const typed = sample.value.trim();
    const { rows, total } = typed ? await get("repeats", { sample: typed }) : { total: 0 };
    return total > 0 && banner("warn", h("strong", {}, `This sample ID already has ${plural(total, "run")}.`),
      rows.map((row) => h("a", { href: runLink(row.folder) }, `${moment(row.started_at)} ${STATES[row.state]}`)));
  }

  async function begin() {
    const earlier = await earlierRuns();
    if (earlier && !(await dialog("Repeated sample ID", earlier, { action: "Scan it again" }))) return;
    if (wbc.values().wbc && !operatorName() && !(await askForName())) return;
    start.textContent = "Connecting…";
    const asked = { protocol: protocol.select.value, sample: sample.value, by: operatorName(), area: marked.area, ...wbc.values() };
    const { run } = await command("microscope/scan", asked);
    marked.area = null;
    location.hash = runLink(run, "scan");
  }

  async function onsubmit(event) {
    event.preventDefault();
    starting = start.disabled = true;
    problem.textContent = "";
    await begin().catch((error) => (problem.textContent = error.message));
    starting = start.disabled = false;
    start.textContent = "Start scan";
  }

  protocol.select.addEventListener("change", describe);
  sample.addEventListener("input", () => {
    clearTimeout(pause);
    pause = setTimeout(async () => fill(repeated, await earlierRuns()), 250);
  });
  fill(root, h("div", { class: "page start" },
    h("form", { class: "card", onsubmit }, h("h1", {}, "New slide"), busy, field("Protocol", protocol.select), details,
      field("Sample ID", sample), repeated, wbc.fields, problem, start, h("p", { class: "soft" }, about.disclaimer)),
    h("section", { class: "card" }, h("h2", {}, "Latest runs"), recent)));
  describe();
  sample.focus();
  followMicroscope(signal, ({ active, kind, run }) => {
    const scanning = active && kind === "scan";
    start.disabled = starting || scanning;
    redraw(busy, [scanning], () => scanning && banner("note", "The microscope is scanning.", h("a", { href: runLink(run, "scan") }, "Watch")));
  });
  fill(recent, runTable((await get("runs")).rows.slice(0, 12), true));
}
