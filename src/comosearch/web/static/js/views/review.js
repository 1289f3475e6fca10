// One group at a time, with a key for every step.

import { withQuery } from "../core/api.js";
import { button, h } from "../core/dom.js";
import { number } from "../core/format.js";
import { reveal } from "../core/places.js";
import { amend, closePicture } from "../core/route.js";
import { state, update } from "../core/store.js";
import { indexed } from "../core/subjects.js";
import { alignedStages } from "../parts/overlay.js";
import { preload, thumbnail } from "../parts/pixels.js";
import {
  dismiss,
  grouping,
  keep,
  relationOf,
  relationTag,
  setAside,
  sparesOf,
  undo,
} from "../parts/steps.js";
import { caption, viewerFrame } from "../parts/viewer.js";
import { zoomable } from "../parts/zoom.js";

export const PAGE = 40;
const STRIP = 8; // Files on each side of the current one.

/** @typedef {{groups: Group[], total: number, can_undo: boolean}} Listed */

/** @type {(listed: Listed, place: number, file: Duplicate | undefined) => (() => void) | undefined} */
function goingTo({ groups, total }, place, file) {
  if (!file) return undefined;
  return () => {
    reveal(place);
    const isNearTheEnd = place + PAGE / 4 > groups.length && groups.length < total;
    amend({ open: file.id, ...(isNearTheEnd && { count: groups.length + PAGE }) });
  };
}

/** @type {(text: Child, key: string, action: (() => unknown) | false, props?: object) => VirtualNode} */
const keyed = (text, key, action, props = {}) =>
  button([text, h("kbd", { "aria-hidden": "true" }, key)], () => (action ? action() : null), {
    "aria-keyshortcuts": key,
    "aria-disabled": String(!action),
    ...props,
  });

/** @type {(group: Group, file: Duplicate) => VirtualNode} */
function panes({ key, files: [keeper] }, file) {
  const canDiffer = state.showsDifferences && ["copy", "edit"].includes(file.relation);
  const marks =
    canDiffer && withQuery("duplicates/differences", { ...grouping(), group: key, id: file.id });
  const stages = alignedStages(keeper, file, marks);
  const figures = [keeper, file].map((each, at) =>
    h(
      "figure",
      { class: state.flip === (at ? "keeper" : "other") && "behind" },
      h("div", { class: "easel" }, stages[at], relationTag(each)),
      caption(indexed(each), relationOf(each)),
    ),
  );
  return zoomable(String(keeper.id), { class: state.flip ? "panes stacked" : "panes" }, figures);
}

/** @type {(group: Group, at: number) => VirtualNode} */
function strip({ files }, at) {
  const items = files.slice(Math.max(at - STRIP, 1), at + STRIP).map((file) =>
    button([thumbnail(file), relationTag(file)], () => amend({ open: file.id }), {
      key: file.id,
      title: file.name,
      "aria-current": file === files[at] && "true",
    }),
  );
  return h(
    "div",
    { class: "strip", role: "group", "aria-label": "Files of the group" },
    files.length > 2 && items,
  );
}

/** @type {(listed: Listed, open: number, canChange: boolean) => Child} */
export function review(listed, open, canChange) {
  const { groups, total } = listed;
  const place = groups.findIndex(({ files }) => files.some(({ id }) => id === open));
  if (place < 0) return null;
  const group = groups[place];
  const { files } = group;
  const at = Math.max(
    files.findIndex(({ id }) => id === open),
    1,
  );
  const file = files[at];
  const [above, below] = [-1, 1].map((step) =>
    goingTo(listed, place + step, groups[place + step]?.files[1]),
  );
  const [before, after] = [at - 1, at + 1].map((other) =>
    other > 0 ? goingTo(listed, place, files[other]) : undefined,
  );
  preload(groups[place + 1]?.files.slice(0, 2).map((each) => indexed(each).large) ?? []);

  /** @type {(isPossible: boolean, take: () => Promise<unknown>, then?: () => void) => ((event?: KeyboardEvent) => Promise<void>) | false} */
  const step = (isPossible, take, then) =>
    canChange &&
    isPossible &&
    (async (event) => {
      if (!event?.repeat && (await take())) then?.(); // A key that is held down acts once.
    });
  const onward = below ?? above ?? closePicture;
  const spares = sparesOf(group);
  const keys = {
    s: step(spares.length > 0, () => setAside({ group: group.key }), onward),
    x: step(
      file.removable,
      () => setAside({ group: group.key, ids: [file.id] }),
      after ?? before ?? onward,
    ),
    k: step(
      file.relation !== "unchecked",
      () => keep(group, file),
      () => amend({ open: files[0].id }),
    ),
    n: step(true, () => dismiss(group), onward),
    u: step(true, undo),
    f: () => update({ flip: state.flip === "other" ? "keeper" : "other" }),
    b: () => update({ flip: "" }),
    m: () => update({ showsDifferences: !state.showsDifferences }),
    ArrowUp: above,
    ArrowDown: below,
  };
  const pressed = (/** @type {unknown} */ isOn) => ({ "aria-pressed": String(Boolean(isOn)) });
  const tools = [
    keyed("Both", "B", keys.b, pressed(!state.flip)),
    keyed("Flip", "F", keys.f, pressed(state.flip)),
    keyed("Differences", "M", keys.m, pressed(state.showsDifferences)),
  ];
  const actions = canChange && [
    keyed("Undo", "U", listed.can_undo && keys.u),
    keyed("Not duplicates", "N", keys.n),
    keyed("Make it the keeper", "K", keys.k),
    spares.length > 1 && keyed("Set this one aside", "X", keys.x),
    keyed(
      spares.length ? `Set aside ${number(spares.length)}` : "Nothing to set aside",
      "S",
      keys.s,
      { class: "primary" },
    ),
  ];
  return viewerFrame(
    {
      title: `Group ${number(place + 1)} of ${number(total)}`,
      place,
      note:
        files.length > 2 && `File ${number(at)} of ${number(files.length - 1)} beside the keeper`,
      tools,
      previous: before ?? above,
      next: after ?? below,
      keys,
    },
    panes(group, file),
    h("footer", { "aria-busy": String(state.isChanging) }, strip(group, at), actions),
  );
}
