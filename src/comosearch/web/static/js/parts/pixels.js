// Pictures load as they come into view. Those that scroll past before their turn never do, and
// those that fail are tried again for as long as they are on the screen.

import { pixelsOf, request } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { doubt } from "../core/store.js";

const AT_ONCE = 4; // Of a browser's six connections to a host, which leaves two for searches.
const KEPT_BYTES = 80e6;
const RETRY_MS = 3000;
const SIDE = devicePixelRatio > 1.25 ? 512 : 320;
/** @type {Record<number, string>} */
const TROUBLES = {
  404: "No longer in the index",
  409: "Changed since it was indexed",
  410: "File out of reach",
};

/** @type {Map<string, {url: string, bytes: number}>} An address names a content, so none ages. */
const kept = new Map();
/** @type {Set<Pixels>} */
const waiting = new Set();
let [running, keptBytes] = [0, 0];

const observer = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes) {
      if (target instanceof Pixels) waiting[isIntersecting ? "add" : "delete"](target);
    }
    loadWaiting();
  },
  { rootMargin: "300px" },
);

function loadWaiting() {
  const isLarge = (/** @type {Pixels} */ box) => Number(!box.matches(".thumbnail"));
  for (const box of [...waiting].sort((a, b) => isLarge(b) - isLarge(a))) {
    if (running === AT_ONCE) return;
    box.load();
  }
}

async function fetchUrl(/** @type {string} */ source) {
  const blob = await (await request(source)).blob();
  const known = kept.get(source);
  if (known) return known.url;
  const url = URL.createObjectURL(blob);
  keptBytes += blob.size;
  for (const [old, { url, bytes }] of kept) {
    if (keptBytes <= KEPT_BYTES) break;
    URL.revokeObjectURL(url);
    kept.delete(old);
    keptBytes -= bytes;
  }
  kept.set(source, { url, bytes: blob.size });
  return url;
}

let preloading = "";

/** Fetch what is likely to be shown next, once nothing else is loading. */
export function preload(/** @type {string[]} */ sources) {
  const source = sources.find((each) => !kept.has(each));
  if (!source || source === preloading || running) return;
  preloading = source;
  fetchUrl(source).then(() => preload(sources), doubt);
}

class Pixels extends HTMLElement {
  source = "";

  connectedCallback() {
    const url = this.source.startsWith("data:") ? this.source : kept.get(this.source)?.url;
    if (url) this.#show(url);
    else observer.observe(this);
  }

  disconnectedCallback() {
    observer.unobserve(this);
    waiting.delete(this);
  }

  async load() {
    this.disconnectedCallback();
    running += 1;
    try {
      this.#show(await fetchUrl(this.source));
    } catch (error) {
      const { status, message } = /** @type {Failure} */ (error);
      if (status in TROUBLES && !this.firstChild) doubt();
      const text = TROUBLES[status] ?? "Could not load";
      patch(this, h("span", { class: "missing", title: message }, text));
      setTimeout(() => this.isConnected && observer.observe(this), RETRY_MS);
    } finally {
      running -= 1;
      loadWaiting();
    }
  }

  #show(/** @type {string} */ src) {
    patch(this, h("img", { src, alt: "", draggable: "false", decoding: "async" }));
  }
}
customElements.define("como-pixels", Pixels);

/** @type {(source: string, props?: object) => VirtualNode} */
export const pixels = (source, props = {}) =>
  h("como-pixels", {
    key: source.startsWith("data:") ? null : source,
    ".source": source,
    ...props,
  });

export const thumbnail = (/** @type {Picture} */ picture) =>
  pixels(pixelsOf(picture, SIDE), { class: "thumbnail" });
