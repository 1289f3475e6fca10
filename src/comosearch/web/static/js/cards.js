// A picture with its facts beneath it, which opens when it is chosen.

import { html } from "./dom.js";
import { sizes } from "./format.js";
import { openPicture } from "./route.js";
import { thumbnail } from "./thumbnails.js";

export function card(image, { badge, aside, footnote }) {
  const onclick = () => openPicture(image.id);
  const title = `${image.name}\n${image.folder}`;
  return html(
    "button",
    { class: "card", type: "button", title, onclick },
    thumbnail(image.id),
    badge && html("span", { class: "badge good" }, badge),
    html("span", { class: "line" }, html("span", { class: "name" }, image.name), aside),
    html("small", {}, sizes(image)),
    footnote && html("small", { class: "tail" }, html("bdi", {}, footnote)),
  );
}
