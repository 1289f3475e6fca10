// A large picture, with shapes drawn over it in the coordinates of its full-size pixels.

import { h } from "../core/dom.js";
import { pixels } from "./pixels.js";

/** @type {(box: Box) => Point[]} */
export const corners = ([x, y, width, height]) => [
  [x, y],
  [x + width, y],
  [x + width, y + height],
  [x, y + height],
];

export const parseRegion = (text = "") =>
  /^-?\d+,-?\d+,\d+,\d+$/.test(text) ? /** @type {Box} */ (text.split(",").map(Number)) : null;

export const pathThrough = (/** @type {Point[]} */ points) => `M${points.join(" ")}Z`;

/**
 * Outline a polygon and dim all else.
 * @type {(facts: Facts, points?: Point[] | null) => Child}
 */
export function spotlight({ width, height }, points) {
  const whole = pathThrough(corners([0, 0, width, height]));
  return (
    points && [
      h("path", { class: "dimmed", d: whole + pathThrough(points) }),
      h("path", { class: "outline", d: pathThrough(points) }),
    ]
  );
}

/** The full size is hidden, and so is not fetched, until the picture is zoomed. */
export const layers = (/** @type {Subject} */ { large, full }) => [
  pixels(large),
  full && pixels(full, { class: "full" }),
];

/** @type {(facts: Facts, shapes: Child) => VirtualNode} */
export const drawing = ({ width, height }, shapes) =>
  h("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" }, shapes);

/** @type {(subject: Subject, content: Child, props?: object) => VirtualNode} */
export const stage = ({ key, facts }, content, props = {}) =>
  h(
    "div",
    {
      key,
      class: "stage",
      role: "img",
      "aria-label": facts.name,
      "data-width": facts.width,
      "--ratio": facts.width / facts.height,
      ...props,
    },
    content,
  );
