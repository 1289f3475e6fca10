// A picture's keywords, each of which shows or hides the regions that it names.

import { button, h } from "../core/dom.js";
import { folded, percent } from "../core/format.js";
import { address, filters } from "../core/route.js";
import { state, update } from "../core/store.js";
import { pathThrough } from "./stage.js";

const GOLDEN_ANGLE = 137.508;

/** From the word alone, so that it is the same on every picture. */
function hueOf(/** @type {string} */ keyword) {
  let hash = 0;
  for (const letter of folded(keyword)) hash = (hash * 31 + Number(letter.codePointAt(0))) % 9973;
  return Math.round(hash * GOLDEN_ANGLE) % 360;
}

/**
 * The list to put beside a picture, and the shapes to draw over it.
 * @type {(labels: Label[], facts: Facts, isShownAtFirst?: boolean) => {list: Child, shapes: Child}}
 */
export function labelling(labels, { width, height }, isShownAtFirst = false) {
  const isShown = (/** @type {Label} */ { keyword, outlines }) =>
    outlines.length > 0 && (state.regions[keyword] ?? isShownAtFirst);
  const shapes = labels.filter(isShown).map(({ keyword, outlines }) => {
    const polygons = outlines.map((outline) =>
      pathThrough(outline.map(([x, y]) => [x * width, y * height])),
    );
    return h("path", { class: "labelled", d: polygons.join(""), "--hue": hueOf(keyword) });
  });
  const items = labels.map((label) => {
    const { keyword } = label;
    const toggle = () => update({ regions: { ...state.regions, [keyword]: !isShown(label) } });
    return h(
      "li",
      { key: keyword, "--hue": hueOf(keyword) },
      button(null, toggle, {
        title: "Show or hide its regions",
        "aria-label": `Regions of ${keyword}`,
        "aria-pressed": String(isShown(label)),
        disabled: !label.outlines.length,
      }),
      h("a", { href: address("search", { keyword, ...filters() }) }, keyword),
      h("small", {}, percent(label.confidence)),
    );
  });
  const list = items.length > 0 && h("ul", { class: "labels", "aria-label": "Keywords" }, items);
  return { list, shapes };
}
