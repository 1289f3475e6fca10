// Choosing a box on a stage, by pointer or by keyboard.

import { clamp } from "./dom.js";
import { corners } from "./stage.js";

const LEAST_DRAG = 8; // Screen pixels. Anything smaller was a click.
const STEPS = 40;
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Show `region` on the stage, and call `onChoose` with any other that the user settles on. */
export function selectOn(stage, region, onChoose) {
  const { element, width, height } = stage;
  let box = null;
  let press = null;

  function show(next) {
    box = next;
    stage.spotlight(box && corners(box));
  }

  function choose() {
    const chosen = box;
    show(region); // This view is kept for the back button.
    if (String(chosen) !== String(region)) onChoose(chosen);
  }

  function pointAt({ clientX, clientY }) {
    const frame = element.getBoundingClientRect();
    const shares = [(clientX - frame.left) / frame.width, (clientY - frame.top) / frame.height];
    return [width, height].map((side, axis) => Math.round(clamp(shares[axis], 0, 1) * side));
  }

  function drag(event) {
    const [[x1, y1], [x2, y2]] = [pointAt(press), pointAt(event)];
    const sides = [Math.abs(x2 - x1), Math.abs(y2 - y1)];
    const isBox = Math.min(...sides) * (element.clientWidth / width) >= LEAST_DRAG;
    show(isBox ? [Math.min(x1, x2), Math.min(y1, y2), ...sides] : region);
  }

  function nudge([dx, dy], isResizing) {
    const step = Math.ceil(Math.max(width, height) / STEPS);
    if (!box) return show([width / 4, height / 4, width / 2, height / 2].map(Math.ceil));
    const [x, y, w, h] = box;
    return show(
      isResizing
        ? [x, y, clamp(w + dx * step, step, width - x), clamp(h + dy * step, step, height - y)]
        : [clamp(x + dx * step, 0, width - w), clamp(y + dy * step, 0, height - h), w, h],
    );
  }

  element.onpointerdown = (event) => {
    if (event.button !== 0) return;
    press = event;
    element.setPointerCapture(event.pointerId);
  };
  element.onpointermove = (event) => press && drag(event);
  element.onpointerup = () => press && choose();
  element.onlostpointercapture = () => {
    press = null;
    show(region);
  };
  element.onkeydown = (event) => {
    if (event.altKey || event.metaKey) return;
    if (event.key in DIRECTIONS) nudge(DIRECTIONS[event.key], event.shiftKey);
    else if (event.key === "Enter") choose();
    else if (event.key === "Escape") show(region);
    else return;
    event.preventDefault();
  };
  Object.assign(element, {
    tabIndex: 0,
    role: "application",
    ariaLabel: "Choose a part to search by",
  });
  element.classList.add("selectable");
  show(region);
}
