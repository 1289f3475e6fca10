// The server's token. A cookie would also go to every other port of its host, so none is used.

const KEY = "como-token";

/** @type {(use: (storage: Storage) => any) => string | null} */
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // The browser forbids storage, so the token lasts until the page is closed.
  }
}

export let token = stored((storage) => storage.getItem(KEY));

export function setToken(/** @type {string} */ text) {
  // Anything else cannot go in a header, and is no token.
  const given = text.replace(/[^!-~]/g, "");
  stored((storage) => storage.setItem(KEY, given));
  token = given;
}

/** Take the token from the link that `como serve` printed, and out of the address bar. */
export function takeTokenFromAddress() {
  // A plus sign in a token is not a space.
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (given === null) return false;
  setToken(given);
  history.replaceState(null, "", "#/");
  return true;
}
