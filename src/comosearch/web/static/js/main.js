// Draws the view that the address names, from the store.

import { button, h, patch, targetOf } from "./core/dom.js";
import { keepPlaces, leavePlace, restorePlace, reveal } from "./core/places.js";
import { amend, currentRoute } from "./core/route.js";
import { passing, refresh, start, state, update } from "./core/store.js";
import { acceptUploads } from "./core/subjects.js";
import { takeTokenFromAddress } from "./core/token.js";
import { bar } from "./parts/bar.js";
import { failure, loading, sentence } from "./parts/notices.js";
import { duplicatesView } from "./views/duplicates.js";
import { foldersView } from "./views/folders.js";
import { libraryView } from "./views/library.js";
import { searchView } from "./views/search.js";

const VIEWS = new Map([
  ["search", searchView],
  ["duplicates", duplicatesView],
  ["folders", foldersView],
]);

const page = /** @type {HTMLElement} */ (document.getElementById("page"));
/** @type {Route | null} */
let drawn = null;

/** @type {(route: Route) => View} */
function viewOf(route) {
  const { status, failure: error } = state;
  // What is on the screen can wait for a server that has stopped, but not for one that refuses.
  if (status && !error?.status) return (VIEWS.get(route.view) ?? libraryView)(route, status);
  return {
    title: "Welcome",
    content: error ? failure(error) : loading("Opening…"),
    isReady: false,
  };
}

function toast() {
  const isOffline = state.status && state.failure?.status === 0;
  const offline = {
    text: "The server is not answering. Is `como serve` still running?",
    isTrouble: true,
  };
  /** @type {Toast | null} */
  const shown = isOffline ? offline : state.toast;
  return (
    shown &&
    h(
      "p",
      {
        class: `toast${shown.isTrouble ? " trouble" : ""}`,
        role: shown.isTrouble ? "alert" : "status",
      },
      h("span", {}, sentence(shown.text)),
      shown.undo && button("Undo", shown.undo),
    )
  );
}

function draw() {
  const route = currentRoute();
  const isNew = route.base !== drawn?.base;
  if (isNew) {
    // A menu stays open while its choices lead deeper.
    Object.assign(state, passing(), route.view === drawn?.view && { menu: state.menu });
    leavePlace();
  }
  if (!isNew && drawn?.parameters.open && !route.parameters.open) {
    // Closing goes back in the history, to before the list grew and scrolled behind the viewer.
    const { at, count } = drawn.parameters;
    drawn = route;
    return amend({ at, count });
  }
  const view = viewOf(route);
  const lastOpened = document.querySelector("dialog")?.dataset.item;
  const hadFocus = document.activeElement !== document.body;
  const dialog = /** @type {VirtualNode | undefined} */ ([view.dialog].flat(2).find(Boolean));
  dialog?.children.push(toast()); // Nothing outside a modal dialog can be clicked.
  patch(page, [
    bar(),
    h("main", { key: route.view, tabindex: -1 }, view.content),
    dialog ?? toast(),
    state.isDropping && h("div", { class: "drop" }, h("p", {}, "Drop a picture to search by it")),
  ]);
  document.title = `${view.title} · CoMo Search`;

  const modal = document.querySelector("dialog");
  if (modal && !modal.open) {
    modal.showModal();
    modal.focus();
  }
  if ((isNew || hadFocus) && drawn && document.activeElement === document.body) {
    (modal ?? document.querySelector("main"))?.focus({ preventScroll: true });
  }
  if (view.isReady !== false) restorePlace();
  if (lastOpened && !modal && !isNew) reveal(Number(lastOpened));
  drawn = route;
  if (route.parameters.open && view.isReady && !modal) amend({ open: null }); // It has gone.
}

addEventListener("hashchange", () => (takeTokenFromAddress() ? refresh() : update()));
addEventListener("pointerdown", (event) => {
  if (state.menu && !targetOf(event).closest(".menu")) update({ menu: "" });
});
addEventListener("keydown", (event) => event.key === "Escape" && update({ menu: "" }));
takeTokenFromAddress();
keepPlaces();
acceptUploads();
start(draw);
