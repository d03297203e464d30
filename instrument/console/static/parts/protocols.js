import { h } from "./dom.js";
import { get } from "./server.js";

/** The choice is remembered, and shared by the screens that offer it. */
export async function protocolChoice() {
  const protocols = await get("protocols");
  const select = h("select", { onchange: () => localStorage.setItem("protocol", select.value) },
    protocols.map(({ key, name, simulated, problem }) => h("option",
      { value: key, selected: key === localStorage.getItem("protocol") },
      name, simulated && " (simulator)", problem && " (cannot be used)")));
  return { select, hasHardware: protocols.some((each) => !each.simulated), chosen: () => protocols[select.selectedIndex] };
}

/** An area belongs to one slide, so it lasts until the next scan starts. */
export const marked = { area: null };
