// Noticing that the index has changed, or that the server has stopped.

import { get } from "./api.js";

const PAUSE_MS = 2000;

/** Call `onChange` whenever the index may differ from what the page has read. */
export async function watchIndex(onChange) {
  const warning = document.getElementById("offline");
  for (let known = null; ;) {
    if (!document.hidden) {
      const { revision, status } = await get("health").catch((error) => error);
      warning.hidden = status !== 0;
      if (known !== null && revision !== undefined && revision !== known) onChange();
      known = revision;
    }
    await new Promise((resume) => setTimeout(resume, PAUSE_MS));
  }
}
