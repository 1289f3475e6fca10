// A large picture, with shapes drawn over it in the coordinates of its full-size pixels.

import { html, svg } from "./dom.js";

export const corners = ([x, y, width, height]) => [
  [x, y],
  [x + width, y],
  [x + width, y + height],
  [x, y + height],
];

export const parseRegion = (text) =>
  /^-?\d+,-?\d+,\d+,\d+$/.test(text) ? text.split(",").map(Number) : null;

export const pathThrough = (points) => `M${points.join(" ")}Z`;

export class Stage {
  #spotlight = svg("g");

  constructor(subject, { name, width, height }) {
    Object.assign(this, { width, height });
    this.drawing = svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" },
      this.#spotlight,
    );
    this.element = html("div", { class: "stage" }, this.drawing);
    this.element.style.setProperty("--ratio", width / height);
    subject.url().then(
      (src) => {
        const onload = () => URL.revokeObjectURL(src);
        this.element.prepend(html("img", { src, alt: name, draggable: "false", onload }));
      },
      (error) => this.element.prepend(html("span", { class: "missing" }, error.message)),
    );
  }

  /** Outline a polygon and dim all else, or with no polygon show the picture plain. */
  spotlight(points) {
    this.#spotlight.replaceChildren();
    if (!points) return;
    const whole = pathThrough(corners([0, 0, this.width, this.height]));
    this.#spotlight.append(
      svg("path", { class: "dimmed", d: whole + pathThrough(points) }),
      svg("path", { class: "outline", d: pathThrough(points) }),
    );
  }
}
