// A CoMo descriptor: six texture classes side by side, each with a bar for each of 24 colours.

import { html, svg } from "./dom.js";

const HUES = { red: 2, orange: 28, yellow: 52, green: 125, cyan: 183, blue: 222, magenta: 305 };
const SHADES = { light: "80% 77%", plain: "80% 52%", dark: "65% 30%" };
const GREYS = { white: "#fff", grey: "#909090", black: "#111" };
const TOP_CODE = 7;

function paint(name) {
  const [hue, shade = "plain"] = name.split(" ").reverse();
  return GREYS[name] ?? `hsl(${HUES[hue]} ${SHADES[shade]})`;
}

function textureClass(codes, colours, number) {
  const bars = codes.map((code, x) => {
    const height = code + 0.2; // An empty bin keeps a sliver, which shows its colour.
    const title = svg("title", {}, `${colours[x]}: ${code} of ${TOP_CODE}`);
    const shape = { x, y: TOP_CODE + 0.5 - height, width: 1, height };
    return svg("rect", { ...shape, fill: paint(colours[x]), "data-code": code }, title);
  });
  const viewBox = `0 0 ${codes.length} ${TOP_CODE + 0.5}`;
  return html(
    "div",
    {},
    svg("svg", { viewBox, preserveAspectRatio: "none" }, bars),
    html("small", {}, `Texture ${number}`),
  );
}

export function histogram({ codes, colours }) {
  const classes = Array.from({ length: codes.length / colours.length }, (_, place) =>
    textureClass(
      codes.slice(place * colours.length, (place + 1) * colours.length),
      colours,
      place + 1,
    ),
  );
  const weight = (colour) =>
    codes.reduce(
      (sum, code, bin) => sum + (colours[bin % colours.length] === colour ? code : 0),
      0,
    );
  const chief = colours
    .filter(weight)
    .sort((a, b) => weight(b) - weight(a))
    .slice(0, 3);
  const label = `CoMo histogram: ${chief.length ? `mostly ${chief.join(", ")}` : "empty"}`;
  return html("div", { class: "histogram", role: "img", "aria-label": label }, classes);
}
