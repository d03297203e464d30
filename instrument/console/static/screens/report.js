import { banner, button, fill, h, redraw } from "../parts/dom.js";

const FORMATS = { csv: "CSV", hl7: "HL7 v2.5.1", fhir: "FHIR R4" };

export function reportTab(root, signal, run) {
  const [side, paper] = [h("aside", { class: "card column" }), h("div", { class: "paper" })];
  fill(root, h("div", { class: "report" }, side, paper));
  run.follow(signal, () => {
    const { signed, status, revision, amendments } = run.view, final = signed && status === "complete";
    redraw(paper, [revision, status], () => h("iframe", { title: "Report", src: `api/${run.path}/report` }));
    redraw(side, [signed, status], () => [
      button("Print the report", () => paper.firstChild.contentWindow.print(), { class: "primary" }),
      h("h2", {}, "Export"),
      status === "running" ? banner("note", "Export when the scan has ended.") : [
        final ? banner("good", `Goes out as ${amendments ? "corrected" : "final"}.`)
          : banner("warn", `Goes out as preliminary, because it is ${signed ? "incomplete" : "not signed"}.`),
        Object.entries(FORMATS).map(([key, text]) => h("a", { class: "button", href: `api/${run.path}/export/${key}`, download: true }, text)),
      ],
    ]);
  });
}
