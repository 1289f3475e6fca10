// Choosing a box on a stage, by pointer or by keyboard.

import { clamp, isPlainKey } from "../core/dom.js";
import { state, update } from "../core/store.js";

const LEAST_DRAG = 8; // Screen pixels. Anything smaller was a click.
const STEPS = 40;
/** @type {Record<string, Point>} */
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @type {PointerEvent | null} */
let press = null;

/**
 * The props of a stage on which `state.box` is drawn, and `onChoose` is called when it is settled.
 * @type {(facts: Facts, region: Box | null, onChoose: (box: Box) => void) => object}
 */
export function selecting({ width, height }, region, onChoose) {
  function choose() {
    const { box } = state;
    update({ box: null, isBoxingByTouch: false });
    if (box && String(box) !== String(region)) onChoose(box);
  }

  /** @type {(from: PointerEvent, to: PointerEvent) => Box | null} */
  function dragged(from, to) {
    const frame = /** @type {Element} */ (to.currentTarget).getBoundingClientRect();
    const [[x1, y1], [x2, y2]] = [from, to].map(({ clientX, clientY }) => [
      Math.round(clamp((clientX - frame.left) / frame.width, 0, 1) * width),
      Math.round(clamp((clientY - frame.top) / frame.height, 0, 1) * height),
    ]);
    const [across, down] = [Math.abs(x2 - x1), Math.abs(y2 - y1)];
    const isBox = Math.min(across, down) * (frame.width / width) >= LEAST_DRAG;
    return isBox ? [Math.min(x1, x2), Math.min(y1, y2), across, down] : null;
  }

  /** @type {(direction: Point, isResizing: boolean) => Box} */
  function nudged([dx, dy], isResizing) {
    const step = Math.ceil(Math.max(width, height) / STEPS);
    const box = state.box ?? region;
    if (!box) {
      return /** @type {Box} */ ([width / 4, height / 4, width / 2, height / 2].map(Math.ceil));
    }
    const [x, y, w, h] = box;
    return isResizing
      ? [x, y, clamp(w + dx * step, step, width - x), clamp(h + dy * step, step, height - y)]
      : [clamp(x + dx * step, 0, width - w), clamp(y + dy * step, 0, height - h), w, h];
  }

  return {
    class: `stage selectable${state.isBoxingByTouch ? " boxing" : ""}`,
    tabindex: 0,
    role: "application",
    "aria-label": "Choose a part to search by",
    onpointerdown(/** @type {PointerEvent} */ event) {
      // A finger scrolls the page, unless its owner has asked to draw.
      if (event.button !== 0 || (event.pointerType === "touch" && !state.isBoxingByTouch)) return;
      press = event;
      /** @type {Element} */ (event.currentTarget).setPointerCapture(event.pointerId);
    },
    onpointermove: (/** @type {PointerEvent} */ event) =>
      press && update({ box: dragged(press, event) }),
    onpointerup: () => press && choose(),
    onlostpointercapture() {
      press = null;
      update({ box: null });
    },
    onkeydown(/** @type {KeyboardEvent} */ event) {
      if (!isPlainKey(event)) return;
      if (event.key in DIRECTIONS) update({ box: nudged(DIRECTIONS[event.key], event.shiftKey) });
      else if (event.key === "Enter") choose();
      else if (event.key === "Escape") update({ box: null });
      else return;
      event.preventDefault();
    },
  };
}
