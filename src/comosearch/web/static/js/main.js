// Shows the view that the address names. Recent views are kept, so going back is instant.

import { hideComparison, showComparison } from "./comparison.js";
import { duplicatesView } from "./duplicates.js";
import { loadKeywords, showKeyword } from "./keywords.js";
import { libraryView } from "./library.js";
import { currentRoute } from "./route.js";
import { searchView } from "./search.js";
import { forgetThumbnails } from "./thumbnails.js";
import { takeTokenFromAddress } from "./token.js";
import { acceptUploads } from "./uploads.js";
import { watchIndex } from "./watching.js";

const VIEWS = new Map([
  ["search", searchView],
  ["duplicates", duplicatesView],
]);
const KEPT_VIEWS = 20;

const main = document.querySelector("main");
const kept = new Map(); // By address, the most recently shown last.
let current = null;

function viewFor({ view, parameters, base }) {
  const known = kept.get(base);
  const isSound = known && !known.isStale && !known.element.querySelector("[role=alert]");
  const found = isSound || known === current ? known : (VIEWS.get(view) ?? libraryView)(parameters);
  kept.delete(base);
  kept.set(base, found);
  if (kept.size > KEPT_VIEWS) kept.delete(kept.keys().next().value);
  return found;
}

function switchTo(view, route) {
  hideComparison();
  if (current) Object.assign(current, { scroll: scrollY, focus: document.activeElement });
  const isFirst = current === null;
  current = view;
  main.replaceChildren(view.element);
  document.title = `${view.title} · CoMo Search`;
  for (const link of document.querySelectorAll("[data-view]")) {
    link.ariaCurrent = link.dataset.view === view.title.toLowerCase() ? "page" : null;
  }
  showKeyword(route.parameters.keyword);
  scrollTo(0, view.scroll ?? 0);
  view.onResize?.();
  view.onScroll?.();
  if (!isFirst)
    (main.contains(view.focus ?? null) ? view.focus : main).focus({ preventScroll: true });
}

async function show() {
  if (takeTokenFromAddress()) return startAfresh();
  const route = currentRoute();
  const view = viewFor(route);
  if (view !== current) switchTo(view, route);
  await view.ready;
  if (view !== current) return;
  const comparison = view.comparison?.(Number(currentRoute().open));
  if (comparison) showComparison(comparison);
  else hideComparison();
}

function startAfresh() {
  kept.clear();
  loadKeywords();
  show();
}

// The library follows the index. Other views stay as they are while they are being looked at.
function onIndexChange() {
  forgetThumbnails();
  loadKeywords();
  for (const view of kept.values()) {
    if (view.onIndexChange) view.onIndexChange();
    else view.isStale = true;
  }
}

history.scrollRestoration = "manual";
addEventListener("hashchange", show);
addEventListener("retry", startAfresh);
addEventListener("focus", loadKeywords); // Tagging does not change the index's revision.
addEventListener("scroll", () => current.onScroll?.(), { passive: true });
new ResizeObserver(() => {
  // In the next frame, since laying out changes the size that is being observed.
  requestAnimationFrame(() => {
    current.onResize?.();
    current.onScroll?.();
  });
}).observe(document.documentElement);
acceptUploads();
startAfresh();
watchIndex(onIndexChange);
