// The whole collection, as a grid.

import { get } from "./api.js";
import { fill, html } from "./dom.js";
import { counted } from "./format.js";
import { Grid } from "./grid.js";
import { failure, loading, notice } from "./notices.js";
import { address } from "./route.js";
import { stopLoading, thumbnail } from "./thumbnails.js";

const PAGE = 200;
const KEPT_PAGES = 50;

export function libraryView() {
  const element = html("section", {}, loading("Opening your library…"));
  const count = html("span", { class: "count" });
  const heading = html(
    "div",
    { class: "heading" },
    html("h1", {}, "Library"),
    count,
    html("p", {}, "Choose a picture to find more like it, or drop or paste one of your own."),
  );
  const grid = new Grid({ make, drop });
  const pages = new Map();
  let isFetching = false;

  const pageOf = (place) => Math.floor(place / PAGE);

  function make(place) {
    const tile = html("a", { class: "tile", tabindex: 0 });
    dress(tile, place);
    return tile;
  }

  function drop(tile) {
    if (tile.firstChild) stopLoading(tile.firstChild);
  }

  function dress(tile, place) {
    const image = pages.get(pageOf(place))?.[place % PAGE];
    const identity = JSON.stringify(image);
    if (!image || tile.identity === identity) return;
    drop(tile);
    Object.assign(tile, {
      identity,
      href: address("search", { id: image.id }),
      ariaLabel: image.name,
    });
    fill(tile, thumbnail(image.id), html("span", { class: "name" }, image.name));
  }

  // One page at a time, and always one that is on the screen now, however fast that moves.
  async function fetchMissing() {
    const wanted = grid.element.isConnected ? [...grid.tiles].map(([place]) => pageOf(place)) : [0];
    const page = wanted.find((number) => !pages.has(number));
    if (isFetching || page === undefined) return;
    isFetching = true;
    try {
      const { total, images } = await get("images", { offset: page * PAGE, limit: PAGE });
      pages.set(page, images);
      if (pages.size > KEPT_PAGES) pages.delete(pages.keys().next().value);
      show(total);
    } catch (error) {
      // A grid can wait for a server that has stopped, but not for one with a new token.
      if (!grid.element.isConnected || error.status === 401) fill(element, failure(error));
      return;
    } finally {
      isFetching = false;
    }
    fetchMissing();
  }

  function show(total) {
    if (total === 0) {
      const advice = "Run `como index FOLDER` in a terminal. Pictures appear here as it adds them.";
      fill(element, notice("No pictures yet", advice));
      return;
    }
    count.textContent = counted(total, "picture");
    if (!element.contains(heading)) fill(element, heading, grid.element);
    grid.layOut(total);
    for (const [place, tile] of grid.tiles) dress(tile, place);
  }

  fetchMissing();
  return {
    element,
    title: "Library",
    onResize: () => grid.layOut(),
    onScroll() {
      grid.draw();
      if (grid.element.isConnected) fetchMissing();
    },
    onIndexChange() {
      pages.clear();
      fetchMissing();
    },
  };
}
