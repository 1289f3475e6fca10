// A grid of any number of square tiles, of which only those near the screen exist.

import { clamp, h, patch } from "../core/dom.js";
import { columnsOf, movingFocus } from "./arrows.js";

const SPARE_ROWS = 2;
const TALLEST = 8_000_000; // Browsers cap an element's height. Past this, scrolling speeds up.

/** @typedef {{count: number, tile: (place: number) => Child}} Items */

class Grid extends HTMLElement {
  #window = Object.assign(document.createElement("div"), { className: "tiles" });
  /** @type {Items} */
  #items = { count: 0, tile: () => null };
  #columns = 1;
  #pitch = 1;
  #range = "";
  #listening = new AbortController();

  /** @param {Items} items */
  set items(items) {
    this.#items = items;
    this.#layOut();
  }

  connectedCallback() {
    this.#listening = new AbortController();
    const options = { passive: true, signal: this.#listening.signal };
    addEventListener("scroll", () => this.#draw(), options);
    addEventListener("resize", () => this.#layOut(), options);
    this.addEventListener("seek", (event) => this.#seek(Object(event).detail), options);
    this.append(this.#window);
    queueMicrotask(() => this.#layOut()); // Once all that lies around it is in place.
  }

  disconnectedCallback() {
    this.#listening.abort();
  }

  #layOut() {
    if (!this.#window.isConnected) return;
    const gap = Number.parseFloat(getComputedStyle(this.#window).rowGap);
    this.#columns = columnsOf(this.#window);
    this.#pitch = (this.#window.getBoundingClientRect().width + gap) / this.#columns;
    this.style.height = `${Math.min(this.#height, TALLEST)}px`;
    this.#range = "";
    this.#draw();
  }

  #draw() {
    const scrolled = clamp(-this.getBoundingClientRect().top, 0, TALLEST - innerHeight);
    const depth = scrolled * this.#speed;
    const firstRow = Math.max(Math.floor(depth / this.#pitch) - SPARE_ROWS, 0);
    const endRow = Math.ceil((depth + innerHeight) / this.#pitch) + SPARE_ROWS;
    const first = firstRow * this.#columns;
    const length = Math.min(endRow * this.#columns, this.#items.count) - first;
    this.#window.style.top = `${firstRow * this.#pitch - depth + scrolled}px`;
    if (this.#range === `${first} ${length}`) return;
    this.#range = `${first} ${length}`;
    patch(
      this.#window,
      Array.from({ length }, (_, at) => this.#items.tile(first + at)),
    );
  }

  /** Scroll until the tile at `place` exists. */
  #seek(/** @type {number} */ place) {
    this.#layOut();
    const box = this.querySelector(`[data-place="${place}"]`)?.getBoundingClientRect();
    if (box && (this.#speed === 1 || (box.top > innerHeight / 4 && box.bottom < innerHeight)))
      return;
    const middle = (Math.floor(place / this.#columns) + 0.5) * this.#pitch;
    scrollBy(0, this.getBoundingClientRect().top + (middle - innerHeight / 2) / this.#speed);
    this.#draw();
  }

  get #height() {
    return Math.ceil(this.#items.count / this.#columns) * this.#pitch;
  }

  get #speed() {
    return Math.max((this.#height - innerHeight) / (TALLEST - innerHeight), 1);
  }
}
customElements.define("como-grid", Grid);

export const grid = (/** @type {Items} */ items) =>
  h("como-grid", { ".items": items, onkeydown: movingFocus(items.count) });
