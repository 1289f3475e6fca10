// Moving through a grid by keyboard.

import { clamp } from "./dom.js";

export const columnsOf = (grid) => getComputedStyle(grid).gridTemplateColumns.split(" ").length;

/** The place that a key leads to from `place`, or null if the key means something else. */
export function placeAfter(event, place, columns, count) {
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
  if (step === undefined || event.altKey || event.metaKey) return null;
  event.preventDefault();
  return clamp(place + step, 0, count - 1);
}

/** A key handler for a grid whose items are all in the page. */
export function moveFocus(event) {
  const items = [...event.currentTarget.children];
  const from = items.indexOf(event.target);
  items[placeAfter(event, from, columnsOf(event.currentTarget), items.length)]?.focus();
}
