// Pictures at the size of the screen, on top of a view.

import { h, isPlainKey } from "../core/dom.js";
import { number } from "../core/format.js";
import { reveal } from "../core/places.js";
import { closePicture, openPicture, searchBy } from "../core/route.js";
import { ask, state, update } from "../core/store.js";
import { indexed, pictureWith } from "../core/subjects.js";
import { factsLine, fileButtons } from "./files.js";
import { histogram } from "./histogram.js";
import { icon, iconButton } from "./icons.js";
import { labelling } from "./labels.js";
import { wholeName } from "./names.js";
import { loading } from "./notices.js";
import { corners, drawing, layers, parseRegion, spotlight, stage } from "./stage.js";
import { ZOOM_KEYS, zoomable, zoomIn, zoomOut } from "./zoom.js";

/** @typedef {{subject: Subject, role?: string, region?: string, outline?: Point[] | null, showsRegions?: boolean}} Pane */

/** Run what `keys` has for a key press. Letters count in either case. */
export const onKeys =
  (/** @type {Record<string, unknown>} */ keys) => (/** @type {KeyboardEvent} */ event) => {
    const { key, shiftKey } = event;
    const action = keys[key.length === 1 ? key.toLowerCase() : `${shiftKey ? "Shift+" : ""}${key}`];
    if (!(action instanceof Function) || !isPlainKey(event)) return;
    event.preventDefault();
    action(event);
  };

/**
 * The frame of a viewer. `place` is that of the item in the view behind it.
 * @type {(options: {title: string, place?: number, note?: Child, tools: Child, previous?: () => void, next?: () => void, keys?: object}, ...body: Child[]) => VirtualNode}
 */
export const viewerFrame = ({ title, place, note, tools, previous, next, keys }, ...body) =>
  h(
    "dialog",
    {
      class: "viewer",
      "aria-labelledby": "viewer-title",
      "data-item": place,
      tabindex: -1,
      oncancel(/** @type {Event} */ event) {
        event.preventDefault();
        closePicture();
      },
      onkeydown: onKeys({ ArrowLeft: previous, ArrowRight: next, ...ZOOM_KEYS, ...keys }),
    },
    h(
      "header",
      {},
      h("h2", { id: "viewer-title" }, title),
      h("span", { class: "verdict" }, note),
      h(
        "div",
        { class: "tools" },
        tools,
        iconButton("minus", "Zoom out", zoomOut, { class: "icon by-mouse" }),
        iconButton("plus", "Zoom in", zoomIn, { class: "icon by-mouse" }),
      ),
      iconButton("previous", "Previous", () => previous?.(), {
        "aria-disabled": String(!previous),
      }),
      iconButton("next", "Next", () => next?.(), { "aria-disabled": String(!next) }),
      iconButton("close", "Close", closePicture),
    ),
    body,
  );

/** @type {(subject: Subject, ...more: Child[]) => VirtualNode} */
export const caption = (subject, ...more) =>
  h(
    "figcaption",
    {},
    h(
      "div",
      {},
      wholeName(subject.facts.name),
      h("small", {}, factsLine(subject)),
      h("small", { class: "path" }, h("bdi", {}, subject.indexed?.folder ?? "Your upload")),
      more,
    ),
    subject.indexed && fileButtons(subject.indexed),
  );

/** @type {(subject: Subject, region?: string) => VirtualNode} */
function chart(subject, region) {
  const load = () => subject.ask("descriptor", { region });
  const { data } = ask(`descriptor ${subject.key} ${region}`, load, { lasts: true });
  return h("div", { class: "chart" }, data && histogram(data));
}

function pane(/** @type {Pane} */ { subject, role, region, outline, showsRegions }) {
  const { facts, indexed: file } = subject;
  const known = file && pictureWith(file.id, file.frame).data;
  const labels = labelling(
    known?.digest === file?.digest ? (known?.labels ?? []) : [],
    facts,
    showsRegions,
  );
  const box = parseRegion(region);
  const shapes = [spotlight(facts, box ? corners(box) : outline), labels.shapes];
  return zoomable(
    `${role} ${subject.key}`,
    {},
    h(
      "figure",
      {},
      h(
        "div",
        { class: "easel" },
        stage(subject, [layers(subject), drawing(facts, shapes)]),
        role && h("span", { class: "badge" }, role),
      ),
      caption(subject),
      state.showsDetails && [chart(subject, region), labels.list],
    ),
  );
}

/**
 * One of a list's pictures, beside the `reference` that it was found by, if any.
 * @param {{picture: Picture, place?: number, count?: number, at?: (place: number) => Picture | undefined,
 *   reference?: Pane, note?: Child, outline?: Point[] | null, showsRegions?: boolean}} options
 */
export function viewer({ picture, place, count = 1, at, reference, note, ...drawn }) {
  const stepping = (/** @type {number} */ step) => {
    const neighbour = place === undefined ? undefined : at?.(place + step);
    if (!neighbour) return undefined;
    return () => {
      reveal(Number(place) + step);
      openPicture(neighbour.id);
    };
  };
  const toggleBoth = () => update({ showsBoth: !state.showsBoth });
  const toggleDetails = () => update({ showsDetails: !state.showsDetails });
  const isPair = reference && state.showsBoth;
  const tools = [
    h(
      "a",
      { class: "button", href: searchBy(picture), "aria-label": "Search by this" },
      icon("search"),
      h("span", { class: "wide" }, "Search by this"),
    ),
    reference &&
      iconButton("both", "Show the query too", toggleBoth, {
        "aria-pressed": String(state.showsBoth),
      }),
    iconButton("details", "Histogram and keywords", toggleDetails, {
      "aria-pressed": String(state.showsDetails),
    }),
  ];
  const title = place === undefined ? "Picture" : `${number(place + 1)} of ${number(count)}`;
  const keys = { f: toggleBoth, i: toggleDetails };
  return viewerFrame(
    { title, place, note, tools, previous: stepping(-1), next: stepping(1), keys },
    h(
      "div",
      { class: "panes" },
      isPair && pane(reference),
      pane({ subject: indexed(picture), role: isPair ? "Hit" : undefined, ...drawn }),
    ),
  );
}

/** For a picture that the address names, and that is in no list. It may have left the index. */
export function loneViewer(/** @type {string} */ id, frame = "") {
  const { data, isFresh } = pictureWith(id, frame);
  return data ? viewer({ picture: data }) : !isFresh && emptyViewer();
}

/** Stands in while it is not known whether the picture that the address names is there. */
export const emptyViewer = () =>
  viewerFrame({ title: "Picture", tools: null }, loading("Opening…"));
