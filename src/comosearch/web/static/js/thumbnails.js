// Thumbnails load as they come into view. Those that scroll past before their turn never do.

import { request } from "./api.js";
import { html } from "./dom.js";

const AT_ONCE = 4; // Of a browser's six connections to a host, which leaves two for searches.
const KEPT = 1500;
const SIDE = devicePixelRatio > 1.25 ? 512 : 320;

const kept = new Map(); // From ids to object URLs, the most recently used last.
const waiting = new Set();
let running = 0;

const observer = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes)
      waiting[isIntersecting ? "add" : "delete"](target);
    loadWaiting();
  },
  { rootMargin: "300px" },
);

export async function imageUrl(id, size) {
  const response = await request(`images/${id}/thumbnail`, { size });
  return URL.createObjectURL(await response.blob());
}

/** A box that fills with a small picture of the image with this id. */
export function thumbnail(id) {
  const box = html("span", { class: "thumbnail", "data-id": id });
  if (kept.has(id)) paint(box, id, kept.get(id));
  else observer.observe(box);
  return box;
}

export function stopLoading(box) {
  observer.unobserve(box);
  waiting.delete(box);
}

/** For when the index has changed, and an id may have another picture. */
export const forgetThumbnails = () => [...kept.keys()].forEach(forget);

function forget(id) {
  URL.revokeObjectURL(kept.get(id));
  kept.delete(id);
}

function paint(box, id, url) {
  kept.delete(id);
  kept.set(id, url);
  if (kept.size > KEPT) forget(kept.keys().next().value);
  box.append(html("img", { src: url, alt: "", draggable: "false", decoding: "async" }));
}

function loadWaiting() {
  for (const box of waiting) {
    if (running === AT_ONCE) return;
    stopLoading(box);
    load(box, Number(box.dataset.id));
  }
}

async function load(box, id) {
  running += 1;
  try {
    paint(box, id, kept.get(id) ?? (await imageUrl(id, SIDE)));
  } catch (error) {
    const text = error.status === 410 ? "File out of reach" : "Could not load";
    box.append(html("span", { class: "missing", title: error.message }, text));
  } finally {
    running -= 1;
    loadWaiting();
  }
}
