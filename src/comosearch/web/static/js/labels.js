// A picture's keywords, each of which shows or hides the regions that it names.

import { button, html, svg } from "./dom.js";
import { percent } from "./format.js";
import { address } from "./route.js";
import { pathThrough } from "./stage.js";

const HUES = [150, 205, 330, 30, 270, 180, 0, 90];

export function labelList(labels, stage, isShown) {
  const items = labels.map((label, place) => {
    const polygons = label.outlines.map((outline) =>
      pathThrough(outline.map(([x, y]) => [x * stage.width, y * stage.height])),
    );
    const regions = svg("path", { class: "labelled", d: polygons.join("") });
    stage.drawing.append(regions);

    const show = (on) => {
      toggle.ariaPressed = on;
      regions.classList.toggle("shown", on);
    };
    const toggle = button(null, () => show(toggle.ariaPressed !== "true"), {
      title: "Show or hide its regions",
      "aria-label": `Regions of ${label.keyword}`,
      disabled: !polygons.length,
    });
    show(polygons.length > 0 && isShown(label));

    const link = html("a", { href: address("search", { keyword: label.keyword }) }, label.keyword);
    const item = html("li", {}, toggle, link, html("small", {}, percent(label.confidence)));
    for (const node of [item, regions]) node.style.setProperty("--hue", HUES[place % HUES.length]);
    return item;
  });
  return items.length > 0 && html("ul", { class: "labels", "aria-label": "Keywords" }, items);
}
