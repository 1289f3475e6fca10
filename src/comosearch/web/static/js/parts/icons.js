// Line drawings on a square of 24.

import { button, h } from "../core/dom.js";

const PATHS = {
  camera: "M4 8h3l2-3h6l2 3h3v11H4zM15 13a3 3 0 1 1-6 0 3 3 0 0 1 6 0",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0M15.5 15.5 20 20",
  library: "M4 4h7v7H4zM13 4h7v7h-7zM4 13h7v7H4zM13 13h7v7h-7z",
  duplicates: "M9 9h11v11H9zM15 9V4H4v11h5",
  folders: "M3 6h6l2 2h10v11H3z",
  keep: "m12 4 2.5 5.2 5.5.7-4 3.9 1 5.7-5-2.8-5 2.8 1-5.7-4-3.9 5.5-.7z",
  date: "M4 6h16v14H4zM4 10h16M8 3v4M16 3v4",
  down: "m7 10 5 5 5-5",
  previous: "m14 6-6 6 6 6",
  next: "m10 6 6 6-6 6",
  close: "M6 6l12 12M18 6 6 18",
  expand: "M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5",
  download: "M12 4v11m-5-4 5 5 5-5M5 20h14",
  path: "M9 4h6v3H9zM9 5H6v15h12V5h-3",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  details: "M5 20v-7M10 20V5M15 20V10M20 20v-4",
  both: "M3 5h18v14H3zM12 5v14",
  box: "M7 3v14h14M3 7h14v14",
};

export const icon = (/** @type {keyof typeof PATHS} */ name) =>
  h(
    "svg",
    { class: "glyph", viewBox: "0 0 24 24", "aria-hidden": "true" },
    h("path", { d: PATHS[name] }),
  );

/** @type {(name: keyof typeof PATHS, label: string, onclick: (event: MouseEvent) => void, props?: object) => VirtualNode} */
export const iconButton = (name, label, onclick, props = {}) =>
  button(icon(name), onclick, { class: "icon", "aria-label": label, title: label, ...props });
