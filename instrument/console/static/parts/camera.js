import { h } from "./dom.js";
import { repeat } from "./server.js";

/** The latest frame, fetched only while `isOn()` and the page can be seen. */
export function cameraView(signal, isOn, pauseMs, widthPx) {
  const canvas = h("canvas", { role: "img", "aria-label": "Camera", width: 960, height: 600 });
  let number = 0;
  repeat(signal, () => pauseMs, async () => {
    if (!isOn() || document.hidden) return;
    const response = await fetch(`api/microscope/frame?after=${number}&width=${widthPx}`);
    if (response.status !== 200) return;
    const frame = await createImageBitmap(await response.blob());
    canvas.dataset.frame = number = response.headers.get("X-Frame");
    Object.assign(canvas, { width: frame.width, height: frame.height }).getContext("2d").drawImage(frame, 0, 0);
    frame.close();
  });
  return canvas;
}
