// The whole collection as a grid, the newest first.

import { h, isPlainKey } from "../core/dom.js";
import { counted, date, number } from "../core/format.js";
import { address, filters, isFiltered, openPicture, searchBy, varied } from "../core/route.js";
import { read, state } from "../core/store.js";
import { chooser } from "../parts/chooser.js";
import { filterBar, foldersIn, undatedRemark } from "../parts/filters.js";
import { grid } from "../parts/grid.js";
import { icon } from "../parts/icons.js";
import { tellingApart, wholeName } from "../parts/names.js";
import { awaiting, loading, notice, progressBar, progressText, remark } from "../parts/notices.js";
import { thumbnail } from "../parts/pixels.js";
import { loneViewer, viewer } from "../parts/viewer.js";

const PAGE = 200;
const MOST_SUBFOLDERS = 40;

/** @type {(place: number) => Answer<{total: number, undated?: number, images: Picture[]}>} */
const pageWith = (place) =>
  read("images", { order: "newest", offset: place - (place % PAGE), limit: PAGE, ...filters() });

const pictureAt = (/** @type {number} */ place) =>
  place < 0 ? undefined : pageWith(place).data?.images[place % PAGE];

function tile(/** @type {number} */ place) {
  const picture = pictureAt(place);
  const props = { key: place, class: "tile", "data-place": place, tabindex: 0 };
  if (!picture) return h("a", props);
  const look = (/** @type {Event} */ event) => {
    event.preventDefault();
    openPicture(picture.id);
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) =>
    void (event.key === " " && isPlainKey(event) && look(event));
  return h(
    "a",
    { ...props, href: searchBy(picture), "aria-label": picture.name, onkeydown },
    thumbnail(picture),
    wholeName(picture.name),
    h("span", { class: "look", title: "View it (Space)", onclick: look }, icon("expand")),
  );
}

/** A library of one folder starts with what is inside that. */
function subfolders() {
  const { trail, folders: here = [] } = foldersIn(filters().in).data ?? {};
  const only = trail?.length === 0 && here.length === 1 && here[0].path;
  const folders = (only ? (foldersIn(only).data?.folders ?? []) : here).filter(
    (folder) => folder.images,
  );
  const named = tellingApart(folders.map((folder) => folder.name));
  const links = folders
    .slice(0, MOST_SUBFOLDERS)
    .map(({ name, path, images }) =>
      h(
        "a",
        { key: path, class: "chip", href: varied({ in: path }), title: path },
        icon("folders"),
        named(name),
        h("small", {}, number(images)),
      ),
    );
  return h("nav", { class: "chips", "aria-label": "Folders here" }, links);
}

/** @type {(status: Status) => View} */
function welcome({ read_only }) {
  const content = read_only
    ? notice(
        "No pictures yet",
        "Run `como index FOLDER` in a terminal. Pictures appear here as it adds them.",
      )
    : h(
        "section",
        { class: "welcome" },
        h("img", { src: "static/icon.svg", alt: "", width: 56, height: 56 }),
        h("h1", {}, "Where are your photos?"),
        h(
          "p",
          {},
          "Add a folder to search it by picture and find its duplicates. ",
          "Your files stay where they are, and nothing leaves this computer.",
        ),
        remark(state.status?.trouble),
        chooser(),
      );
  return { title: "Welcome", content };
}

function emptiness(/** @type {Status} */ { activity }) {
  if (isFiltered()) return notice("No pictures here", "Try another folder, or other dates.");
  if (activity) return loading(progressText(activity), progressBar(activity));
  const link = h("a", { class: "button", href: address("folders") }, "See your folders");
  return notice("No pictures yet", "None could be read in the folders that you added.", link);
}

/** The picture is looked for near the screen, to which the viewer keeps the grid. */
function dialog(/** @type {string} */ open, /** @type {number} */ count) {
  for (
    let place = Math.max(state.top - PAGE, 0);
    place < Math.min(state.top + PAGE, count);
    place++
  ) {
    const picture = pictureAt(place);
    if (picture?.id === Number(open)) return viewer({ picture, place, count, at: pictureAt });
  }
  return loneViewer(open);
}

/** @type {(route: Route, status: Status) => View} */
export function libraryView({ parameters }, status) {
  if (!status.images && !status.folders.length) return welcome(status);
  const answer = pageWith(0);
  const { total = 0, undated } = answer.data ?? {};
  const first = total ? pictureAt(Math.min(state.top, total - 1)) : undefined;
  const when = first && (first.taken ? date(first.taken.slice(0, 7)) : "No date");
  const content = [
    h(
      "div",
      { class: "heading" },
      h("h1", {}, "Library"),
      h("span", { class: "count" }, answer.data && counted(total, "picture")),
      h(
        "p",
        { class: "wide" },
        "Choose a picture to find more like it, or drop or paste one of your own.",
      ),
    ),
    filterBar(subfolders(), h("span", { class: "when" }, when)),
    undatedRemark(undated),
    awaiting(answer, "Opening your library…") ||
      (total ? grid({ count: total, tile }) : emptiness(status)),
  ];
  const { open } = parameters;
  return { title: "Library", content, isReady: total > 0, dialog: open && dialog(open, total) };
}
