// What the tabs for red cells, platelets and parasites share: the film, saving, undoing and the keys.
import { banner, button, dialog, fill, h, svg, table, toast } from "../parts/dom.js";
import { onKeys } from "../parts/keyboard.js";
import { get } from "../parts/server.js";
import { sentence } from "../parts/words.js";

/** `draw(root, signal, tab)` makes a tab. It is made afresh whenever a scan has added to the film. */
export const filmTab = (draw) => async (root, signal, run) => {
  let drawnFor, outdated = new AbortController();
  const catchUp = async () => {
    const key = run.view.status === "running" ? "running" : run.view.film.fields;
    if (key === drawnFor) return;
    drawnFor = key;
    outdated.abort();
    const living = AbortSignal.any([signal, (outdated = new AbortController()).signal]);
    if (key === "running") return fill(root, banner("note", "Red cells and platelets can be looked at when the scan has ended."));
    const film = await get(`${run.path}/film`).catch((error) => ((drawnFor = null), Promise.reject(error)));
    if (!living.aborted) draw(root, living, new FilmTab(root, living, run, film));
  };
  run.addEventListener("change", catchUp, { signal });
  await catchUp();
};

class FilmTab {
  #saved = h("span", { class: "soft saved", role: "status" });

  constructor(root, signal, run, film) {
    Object.assign(this, { signal, run, film });
    // A button that kept the focus would take the next Enter.
    root.onclick = ({ target, detail }) => void (detail && target.closest("button")?.blur());
  }

  /** Says whether the change was made. */
  async change(action, body) {
    const undone = this.run.undoable;
    this.#saved.textContent = "Saving…";
    const made = await this.run.change(action, body).then(() => true, (error) => (toast(error.message), false));
    this.#saved.textContent = this.#saved.title = !made ? "× Not saved" : `✓ Saved: ${action === "undo" ? `undid ${undone}` : this.run.undoable}`;
    return made;
  }

  async undo() {
    await this.run.settled();
    if (this.run.undoable) await this.change("undo");
    else toast("There is no change from this tab to undo.");
  }

  /** The foot of the side panel. `actions` go by key in capitals, and only arrows repeat. */
  controls(help, actions, viewer) {
    const rows = [...help, ["Ctrl+Z", "Undo this tab’s last change"]].map((row) => h("tr", {}, row.map((text) => h("td", {}, text))));
    const showHelp = () => dialog("Keys", table({ class: "list" }, ["Key", "Does"], rows), { wide: true });
    onKeys(this.signal, (event) => {
      const key = event.key.toUpperCase(), isArrow = key.startsWith("ARROW"), control = event.ctrlKey || event.metaKey;
      const action = control ? key === "Z" && (() => this.undo()) : !(isArrow && event.shiftKey) && { "?": showHelp, ...actions }[key];
      if (action && (isArrow || !event.repeat)) action();
      return Boolean(action) || (!control && Boolean(viewer?.takeKey(event)));
    });
    const undo = button("Undo", () => this.undo());
    this.run.follow(this.signal, () => Object.assign(undo, { disabled: !this.run.undoable, title: this.run.undoable ? `Undo: ${this.run.undoable}` : "" }));
    return h("div", { class: "foot" }, undo, button("Keys", showHelp), this.#saved);
  }

  /** A cell or platelet by itself: its close-up, or else cut from its field. */
  closeUp(spot, label) {
    if (spot.image) return h("img", { src: this.run.picture(spot.image), alt: label, loading: "lazy", draggable: "false" });
    const { image, um_per_px, corner_px: [x, y], size_px: [width, height] } = this.film.pictures[spot.picture];
    const side = this.film.close_up_um.cell / um_per_px;
    return svg("svg", { viewBox: `${spot.x - side / 2} ${spot.y - side / 2} ${side} ${side}`, role: "img", "aria-label": label },
      svg("image", { href: this.run.picture(image), x, y, width, height }));
  }

  notAssessed(part) {
    const reason = this.run.view.film_not_assessed[part];
    return reason && banner("note", sentence(`Not assessed: ${reason}`));
  }
}

export const thousands = (count) => count.toLocaleString("en-GB");
