// Moving through a grid by keyboard.

import { clamp, isPlainKey, targetOf } from "../core/dom.js";
import { reveal } from "../core/places.js";

export const columnsOf = (/** @type {Element} */ grid) =>
  getComputedStyle(grid).gridTemplateColumns.split(" ").length;

/** A key handler for a CSS grid of items, in a list of `count` places. */
export const movingFocus =
  (/** @type {number} */ count) => (/** @type {KeyboardEvent} */ event) => {
    const item = targetOf(event).closest("[data-place]");
    if (!item?.parentElement || !isPlainKey(event)) return;
    const columns = columnsOf(item.parentElement);
    const step = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -columns,
      ArrowDown: columns,
      PageUp: -3 * columns,
      PageDown: 3 * columns,
      Home: -count,
      End: count,
    }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    reveal(clamp(Number(item.getAttribute("data-place")) + step, 0, count - 1));
  };
