// What the page shows is all in its address, so links, reloading and the back button work.

import { withQuery } from "./api.js";

/** @type {(view: string, parameters?: Query) => string} */
export const address = (view, parameters) => withQuery(`#/${view}`, parameters);

/**
 * `at` is the first item on the screen, `count` is how many have been shown, and `open` is the
 * picture on top of the view.
 * @returns {Route}
 */
export function currentRoute() {
  const [, view = "", query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s) ?? [];
  const parameters = Object.fromEntries(new URLSearchParams(query));
  return { view, parameters, base: address(view, { ...parameters, ...FROM_THE_TOP }) };
}

const FROM_THE_TOP = { at: null, count: null, open: null };

/** The address of this view from its top, with some parameters changed. */
export function varied(/** @type {Query} */ change) {
  const { view, parameters } = currentRoute();
  return address(view, { ...parameters, ...FROM_THE_TOP, ...change });
}

/** The filters, which go along from view to view. */
export function filters() {
  const { parameters } = currentRoute();
  return { in: parameters.in, since: parameters.since, until: parameters.until };
}

export const isFiltered = () => Object.values(filters()).some(Boolean);

/** @type {(picture: Picture) => string} */
export const searchBy = ({ id, frame }) =>
  address("search", { id, frame: frame || null, ...filters() });

const announce = () => dispatchEvent(new HashChangeEvent("hashchange"));

export function go(/** @type {string} */ to) {
  location.hash = to;
}

/** @type {(change: Query) => string} */
function amended(change) {
  const { view, parameters } = currentRoute();
  return address(view, { ...parameters, ...change });
}

/** Change the address, and what is remembered with it, without adding to the history. */
export function amend(/** @type {Query} */ change, remembered = {}) {
  history.replaceState({ ...history.state, ...remembered }, "", amended(change));
  announce();
}

/** Show a picture on top of the view. Going from one to the next adds nothing to the history. */
export function openPicture(/** @type {number} */ id) {
  if (currentRoute().parameters.open) return amend({ open: id });
  history.pushState({ ...history.state, cameFromView: true }, "", amended({ open: id }));
  announce();
}

export function closePicture() {
  if (history.state?.cameFromView) history.back();
  else amend({ open: null });
}
