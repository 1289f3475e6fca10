// Asking before something large is done.

import { button, h } from "../core/dom.js";
import { state, update } from "../core/store.js";

/**
 * A dialog, while `state.question` is this one's `key`.
 * @type {(key: string, title: string, body: Child, yes: string, onYes: (() => void) | null) => Child}
 */
export function question(key, title, body, yes, onYes) {
  const close = () => update({ question: "" });
  return (
    state.question === key &&
    h(
      "dialog",
      { key, class: "question", "aria-label": title, tabindex: -1, onclose: close },
      h("h2", {}, title),
      body,
      h(
        "footer",
        {},
        button("Cancel", close),
        button(yes, () => onYes?.(), { class: "primary", disabled: !onYes }),
      ),
    )
  );
}
