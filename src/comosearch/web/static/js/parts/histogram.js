// A CoMo descriptor: six texture classes side by side, each with a bar for each of 24 colours.

import { h } from "../core/dom.js";

/** @type {Record<string, number>} */
const HUES = { red: 2, orange: 28, yellow: 52, green: 125, cyan: 183, blue: 222, magenta: 305 };
/** @type {Record<string, string>} */
const SHADES = { light: "80% 77%", plain: "80% 52%", dark: "65% 30%" };
/** @type {Record<string, string>} */
const GREYS = { white: "#fff", grey: "#909090", black: "#111" };
const TOP_CODE = 7;

function paint(/** @type {string} */ name) {
  const [hue, shade = "plain"] = name.split(" ").reverse();
  return GREYS[name] ?? `hsl(${HUES[hue]} ${SHADES[shade]})`;
}

/** @type {(descriptor: Descriptor, number: number) => VirtualNode} */
function textureClass({ codes, colours }, number) {
  const bars = colours.map((colour, x) => {
    const code = codes[number * colours.length + x];
    const height = code + 0.2; // An empty bin keeps a sliver, which shows its colour.
    const title = h("title", {}, `Texture ${number + 1}, ${colour}: ${code} of ${TOP_CODE}`);
    const shape = { x, y: TOP_CODE + 0.5 - height, width: 1, height };
    return h("rect", { ...shape, fill: paint(colour), "data-code": code }, title);
  });
  const viewBox = `0 0 ${colours.length} ${TOP_CODE + 0.5}`;
  return h("svg", { viewBox, preserveAspectRatio: "none" }, bars);
}

export function histogram(/** @type {Descriptor} */ descriptor) {
  const { codes, colours } = descriptor;
  const classes = Array.from({ length: codes.length / colours.length }, (_, number) =>
    textureClass(descriptor, number),
  );
  const weight = (/** @type {string} */ colour) =>
    codes.reduce(
      (sum, code, bin) => sum + (colours[bin % colours.length] === colour ? code : 0),
      0,
    );
  const chief = colours
    .filter(weight)
    .sort((a, b) => weight(b) - weight(a))
    .slice(0, 3);
  const label = `CoMo histogram: ${chief.length ? `mostly ${chief.join(", ")}` : "empty"}`;
  return h("div", { class: "histogram", role: "img", "aria-label": label }, classes);
}
