// Names that are too long lose what they share with their neighbours, never what differs.

import { h } from "../core/dom.js";

const CONTEXT = 4; // Characters kept before the first that differs, in a long word.
const ENDING = 8;

/** @type {(a?: string[], b?: string[]) => number} */
function sharedLength(a = [], b = []) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length += 1;
  return length;
}

/**
 * Gives a function that shows any of `texts` on one line, told apart from the others.
 * @type {(texts: string[]) => (text: string) => VirtualNode}
 */
export function tellingApart(texts) {
  const sorted = [...new Set(texts)].sort();
  const letters = sorted.map((text) => [...text]);
  const cuts = new Map(
    letters.map((own, at) => {
      const shared = Math.max(...[-1, 1].map((step) => sharedLength(own, letters[at + step])));
      // A name that differs at its start shows that, and its ending.
      const first = shared > ENDING ? shared : own.length - ENDING + CONTEXT;
      const word = own.slice(0, first).findLastIndex((letter) => /[\s_/\\-]/.test(letter));
      const cut = first - word <= ENDING ? word : first - CONTEXT;
      return [sorted[at], own.slice(0, cut < CONTEXT ? 0 : cut).join("").length];
    }),
  );
  return (text) =>
    h(
      "bdi",
      { class: "name", title: text, "aria-label": text },
      h("span", {}, text.slice(0, cuts.get(text))),
      h("span", {}, text.slice(cuts.get(text) ?? text.length)),
    );
}

export const name = (/** @type {string} */ text) => tellingApart([text])(text);

/** For where there is room for more lines. */
export const wholeName = (/** @type {string} */ text) =>
  h("strong", { class: "path" }, h("bdi", {}, text));
