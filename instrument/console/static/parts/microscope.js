// What the microscope is doing, its questions and its Stop, which every screen shows.
import { button, h, redraw, toast } from "./dom.js";
import { get, post, repeat, runLink } from "./server.js";
import { timeLeft } from "./words.js";

export const microscope = Object.assign(new EventTarget(), { status: { active: false } });
const byId = (id) => document.getElementById(id);

export async function command(path, body) {
  return show(await post(path, body));
}

export function followMicroscope(signal, draw) {
  microscope.addEventListener("status", () => draw(microscope.status), { signal });
  draw(microscope.status);
}

export function watchMicroscope() {
  byId("stop").onclick = () => command("microscope/stop");
  repeat(null, () => (microscope.status.busy ? 150 : 500), async () => {
    const status = await get("microscope").catch(() => null);
    byId("offline").hidden = Boolean(status);
    if (status) show(status);
  });
}

function show(status) {
  const { active, kind, question } = status;
  if (status.error && microscope.status.active && microscope.status.id === status.id) toast(status.error);
  microscope.status = status;
  byId("stop").hidden = !active;
  const scanText = `Scanning ${status.sample}: ${status.counted} of ${status.target}, ${timeLeft(status.seconds_left)}`;
  const text = status.stopping ? "Stopping…" : kind === "scan" ? scanText : "Live view is on";
  const href = kind === "scan" ? runLink(status.run, "scan") : "#/microscope";
  redraw(byId("activity"), [active, text, href], () => active && h("a", { href }, text));
  byId("question").hidden = !question;
  redraw(byId("question"), [question], () => question && [
    h("strong", {}, question.text),
    button("Done, go on", () => command("microscope/answer", { question_id: question.id }), { class: "primary" }),
  ]);
  microscope.dispatchEvent(new Event("status"));
  return status;
}
