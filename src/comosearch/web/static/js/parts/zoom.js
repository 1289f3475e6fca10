// Zooming and panning. All the stages in one <como-zoom> move together, through style variables.

import { clamp, h, targetOf } from "../core/dom.js";

const STEP = 1.5;
const MOST_SCREEN_PIXELS = 8; // To each of the picture's.
const PAN_PIXELS = 80;

class Zoom extends HTMLElement {
  #scale = 1;
  /** The point of the picture, from 0 to 1, that is in the middle of its easel. */
  #centre = [0.5, 0.5];
  /** @type {Map<number, PointerEvent>} */
  #pointers = new Map();

  constructor() {
    super();
    this.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    this.addEventListener("dblclick", (event) => this.#easelOf(event) && this.toggle(event));
    this.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || !this.#easelOf(event)) return;
      this.#easelOf(event)?.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
    });
    this.addEventListener("pointermove", (event) => this.#onMove(event));
    this.addEventListener("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
  }

  /** @type {(factor: number, around?: MouseEvent) => void} */
  zoom(factor, around) {
    const { easel, stage, fitting } = this.#measure();
    const scale = clamp(this.#scale * factor, 1, Math.max(MOST_SCREEN_PIXELS / fitting, 2));
    const frame = around && this.#easelOf(around)?.getBoundingClientRect();
    const away = frame
      ? [around.clientX - frame.x - frame.width / 2, around.clientY - frame.y - frame.height / 2]
      : [0, 0];
    const grown = scale / this.#scale;
    this.#scale = scale;
    const sides = [stage.width * grown, stage.height * grown];
    this.#move(sides, easel, [away[0] * (grown - 1), away[1] * (grown - 1)]);
  }

  /** Between fitting the easel, and a screen pixel for each of the picture's. */
  toggle(/** @type {MouseEvent | undefined} */ around = undefined) {
    this.zoom(this.#scale > 1 ? 0 : Math.max(1 / this.#measure().fitting, 2), around);
  }

  /** @type {(across: number, down: number) => void} */
  pan(across, down) {
    const { easel, stage } = this.#measure();
    this.#move([stage.width, stage.height], easel, [across, down]);
  }

  /** @type {(sides: number[], easel: DOMRect, by: number[]) => void} */
  #move(sides, easel, by) {
    this.#centre = [easel.width, easel.height].map((room, axis) => {
      const margin = Math.min(room / sides[axis] / 2, 0.5);
      return clamp(this.#centre[axis] + by[axis] / sides[axis], margin, 1 - margin);
    });
    const [x, y] = this.#centre;
    for (const [name, value] of Object.entries({ zoom: this.#scale, x, y })) {
      this.style.setProperty(`--${name}`, String(value));
    }
    this.toggleAttribute("zoomed", this.#scale > 1);
  }

  #measure() {
    const stage = /** @type {HTMLElement} */ ([...this.querySelectorAll(".stage")].at(-1));
    const [box, easel] = [stage, stage.parentElement ?? this].map((e) => e.getBoundingClientRect());
    return { easel, stage: box, fitting: box.width / this.#scale / Number(stage.dataset.width) };
  }

  #easelOf(/** @type {Event} */ event) {
    return targetOf(event).closest(".easel");
  }

  #onWheel(/** @type {WheelEvent} */ event) {
    if (!this.#easelOf(event)) return;
    event.preventDefault();
    // A pinch on a trackpad comes as small steps with the control key.
    this.zoom(Math.exp(-clamp(event.deltaY * (event.ctrlKey ? 4 : 1), -120, 120) / 400), event);
  }

  #onMove(/** @type {PointerEvent} */ event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const other = [...this.#pointers.values()].find((pointer) => pointer !== before);
    this.#pointers.set(event.pointerId, event);
    const share = 1 / this.#pointers.size;
    this.pan((before.clientX - event.clientX) * share, (before.clientY - event.clientY) * share);
    if (!other) return;
    const [was, is] = [before, event].map(({ clientX, clientY }) =>
      Math.hypot(clientX - other.clientX, clientY - other.clientY),
    );
    this.zoom(is / (was || is || 1), other);
  }
}
customElements.define("como-zoom", Zoom);

/** @type {(key: string, props: object, ...children: Child[]) => VirtualNode} */
export const zoomable = (key, props, ...children) => h("como-zoom", { key, ...props }, children);

const current = () =>
  /** @type {Zoom | undefined} */ ([...document.querySelectorAll("como-zoom")].at(-1));

export const zoomIn = () => current()?.zoom(STEP);
export const zoomOut = () => current()?.zoom(1 / STEP);

/** @type {Record<string, () => void>} */
export const ZOOM_KEYS = {
  "+": zoomIn,
  "=": zoomIn,
  "-": zoomOut,
  z: () => current()?.toggle(),
  "Shift+ArrowLeft": () => current()?.pan(-PAN_PIXELS, 0),
  "Shift+ArrowRight": () => current()?.pan(PAN_PIXELS, 0),
  "Shift+ArrowUp": () => current()?.pan(0, -PAN_PIXELS),
  "Shift+ArrowDown": () => current()?.pan(0, PAN_PIXELS),
};
