// A grid of any number of square tiles, of which only those near the screen exist.

import { columnsOf, placeAfter } from "./arrows.js";
import { clamp, html } from "./dom.js";

const SPARE_ROWS = 2;
const TALLEST = 8_000_000; // Browsers cap an element's height. Past this, scrolling speeds up.

export class Grid {
  #tiles = new Map();
  #window = html("div", { class: "tiles", onkeydown: (event) => this.#onKey(event) });
  #columns = 1;
  #pitch = 1;
  #count = 0;

  /** `make(place)` gives a tile; `drop(tile)` is told when it leaves. */
  constructor({ make, drop }) {
    Object.assign(this, { make, drop });
    this.element = html("div", { class: "grid" }, this.#window);
  }

  get tiles() {
    return this.#tiles.entries();
  }

  /** Take a new count, or a new width. */
  layOut(count = this.#count) {
    this.#count = count;
    if (!this.element.isConnected) return;
    const gap = parseFloat(getComputedStyle(this.#window).rowGap);
    this.#columns = columnsOf(this.#window);
    this.#pitch = (this.#window.getBoundingClientRect().width + gap) / this.#columns;
    this.element.style.height = `${Math.min(this.#height, TALLEST)}px`;
    this.draw();
  }

  draw() {
    if (!this.element.isConnected) return;
    const scrolled = clamp(-this.element.getBoundingClientRect().top, 0, TALLEST - innerHeight);
    const depth = scrolled * this.#speed;
    const firstRow = Math.max(Math.floor(depth / this.#pitch) - SPARE_ROWS, 0);
    const endRow = Math.ceil((depth + innerHeight) / this.#pitch) + SPARE_ROWS;
    const [first, end] = [firstRow * this.#columns, Math.min(endRow * this.#columns, this.#count)];
    for (const [place, tile] of this.#tiles) {
      if (place >= first && place < end) continue;
      this.drop(tile);
      tile.remove();
      this.#tiles.delete(place);
    }
    // Tiles that stay are never moved, so they keep the focus.
    for (let place = first, previous = null; place < end; place++) {
      if (!this.#tiles.has(place)) {
        const tile = this.make(place);
        tile.dataset.place = place;
        this.#tiles.set(place, tile);
        if (previous) previous.after(tile);
        else this.#window.prepend(tile);
      }
      previous = this.#tiles.get(place);
    }
    this.#window.style.top = `${firstRow * this.#pitch - depth + scrolled}px`;
  }

  get #height() {
    return Math.ceil(this.#count / this.#columns) * this.#pitch;
  }

  get #speed() {
    return Math.max((this.#height - innerHeight) / (TALLEST - innerHeight), 1);
  }

  #onKey(event) {
    const place = placeAfter(event, Number(event.target.dataset.place), this.#columns, this.#count);
    if (place === null) return;
    const box = this.#tiles.get(place)?.getBoundingClientRect();
    const bar = parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
    if (!box || box.top < bar || box.bottom > innerHeight) {
      const middle = (Math.floor(place / this.#columns) + 0.5) * this.#pitch;
      scrollBy(
        0,
        this.element.getBoundingClientRect().top + (middle - innerHeight / 2) / this.#speed,
      );
      this.draw();
    }
    this.#tiles.get(place)?.focus({ preventScroll: true });
  }
}
