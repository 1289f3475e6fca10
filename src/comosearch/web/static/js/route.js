// What the page shows is all in its address, so links, reloading and the back button work.

import { queryString } from "./api.js";

export const address = (view, parameters = {}) => `#/${view}${queryString(parameters)}`;

/** `open` is the picture shown on top of the view; `base` is the address without it. */
export function currentRoute() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const { open, ...parameters } = Object.fromEntries(new URLSearchParams(query));
  return { view, parameters, open, base: address(view, parameters) };
}

export function go(to, { replace = false, state = null } = {}) {
  history[replace ? "replaceState" : "pushState"](state, "", to);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** Show a picture on top of the view. Going from one to the next adds nothing to the history. */
export function openPicture(id) {
  const { view, parameters, open } = currentRoute();
  const state = open ? history.state : { cameFromView: true };
  go(address(view, { ...parameters, open: id }), { replace: Boolean(open), state });
}

export function closePicture() {
  if (history.state?.cameFromView) history.back();
  else go(currentRoute().base, { replace: true });
}
