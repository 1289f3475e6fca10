// Keeping one's place in a list through a reload, the back button and a change of width.
// Items carry their number in `data-place`. A grid that lacks most of them makes one on demand.

import { amend, currentRoute } from "./route.js";
import { state, update } from "./store.js";

const SETTLE_MS = 150;
const NEAR_THE_TOP = 40;

/** How far below the bars the item `state.top` lies. Null until the place has been restored. */
let offset = /** @type {number | null} */ (null);
let width = innerWidth;
let settling = 0;

const barsEnd = () =>
  Number.parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);

/** @type {(place: number) => HTMLElement | null} */
function itemAt(place) {
  document.querySelector("como-grid")?.dispatchEvent(new CustomEvent("seek", { detail: place }));
  return document.querySelector(`main [data-place="${place}"]`);
}

/** Bring an item onto the screen, and give it the focus if that can be had. */
export function reveal(/** @type {number} */ place) {
  const item = itemAt(place);
  item?.scrollIntoView({ block: "nearest" });
  item?.focus({ preventScroll: true });
}

/** @type {(place: number, below: number) => void} */
function scrollToPlace(place, below) {
  const item = itemAt(place);
  if (item && below !== Infinity) scrollBy(0, item.getBoundingClientRect().top - barsEnd() - below);
}

export function leavePlace() {
  clearTimeout(settling);
  offset = null;
  state.top = Number(currentRoute().parameters.at) || 0;
  scrollTo(0, 0);
}

/** Go to where the address says, once for each visit to a view. */
export function restorePlace() {
  if (offset !== null) return;
  offset = /** @type {number} */ (history.state?.offset ?? (state.top ? 0 : Infinity));
  scrollToPlace(state.top, offset);
  const focused = document.querySelector(`main [data-place="${history.state?.focus}"]`);
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
}

function notePlace() {
  if (offset === null || width !== innerWidth) return;
  const edge = barsEnd();
  const items = /** @type {NodeListOf<HTMLElement>} */ (
    document.querySelectorAll("main [data-place]")
  );
  const first = [...items].find((item) => item.getBoundingClientRect().bottom > edge);
  if (!first) return;
  const box = first.getBoundingClientRect();
  const kept = document.querySelector(`main [data-place="${state.top}"]`);
  // Within a row the item stays the same, so that no change of width lets the place drift.
  const isSameRow = kept?.getBoundingClientRect().top === box.top && scrollY > NEAR_THE_TOP;
  offset = box.top - edge;
  if (!isSameRow) update({ top: Number(first.dataset.place) });
  clearTimeout(settling);
  settling = setTimeout(remember, SETTLE_MS);
}

function remember() {
  if (offset === null) return;
  const focus = document.activeElement?.closest("[data-place]")?.getAttribute("data-place");
  amend({ at: state.top || null }, { offset: scrollY ? offset : null, focus });
}

export function keepPlaces() {
  history.scrollRestoration = "manual";
  addEventListener("scroll", () => requestAnimationFrame(notePlace), { passive: true });
  addEventListener("click", remember, { capture: true }); // Before a link leads away.
  addEventListener("resize", () =>
    requestAnimationFrame(() => {
      if (width === innerWidth) return;
      width = innerWidth;
      if (offset !== null && state.top) scrollToPlace(state.top, Math.max(offset, -NEAR_THE_TOP));
    }),
  );
}
