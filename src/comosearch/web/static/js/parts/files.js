// What can be said of an indexed file, and done with it.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { date, sizes } from "../core/format.js";
import { complain, say } from "../core/store.js";
import { iconButton } from "./icons.js";
import { tellingApart } from "./names.js";
import { thumbnail } from "./pixels.js";

const SAVING_MS = 60_000;

async function download(/** @type {Picture} */ { id, name }) {
  const href = URL.createObjectURL(await (await request(`images/${id}/original`)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}

async function copyPath(/** @type {Picture} */ { path }) {
  // Over plain HTTP from another device, browsers offer no clipboard.
  if (!navigator.clipboard) return prompt("Copy the path from here:", path);
  await navigator.clipboard.writeText(path);
  say({ text: "Copied the path." });
}

export const fileButtons = (/** @type {Picture} */ picture) => [
  iconButton("download", "Download the original", () => download(picture).catch(complain)),
  iconButton("path", "Copy the path", () => copyPath(picture).catch(complain)),
];

/** @type {(picture?: Picture) => string | false} */
export const pageOf = (picture) => Boolean(picture?.frame) && `page ${Number(picture?.frame) + 1}`;

export function factsLine(/** @type {Subject} */ { facts, indexed }) {
  const taken = indexed?.taken && date(indexed.taken);
  return [pageOf(indexed), sizes(facts), taken, indexed?.camera].filter(Boolean).join(" · ");
}

/**
 * Gives a function that shows any of `pictures` with its facts beneath it.
 * @type {(pictures: Picture[]) => (picture: Picture, props: object, over?: Child, under?: Child) => VirtualNode}
 */
export function cardsFor(pictures) {
  const name = tellingApart(pictures.map((picture) => picture.name));
  const folder = tellingApart(pictures.map((picture) => picture.folder));
  return (picture, props, over, under) =>
    h(
      "button",
      { key: picture.id, class: "card", type: "button", ...props },
      h("span", { class: "face" }, thumbnail(picture), over),
      name(picture.name),
      h("small", {}, [pageOf(picture), sizes(picture)].filter(Boolean).join(" · ")),
      h("small", {}, folder(picture.folder)),
      under,
    );
}
