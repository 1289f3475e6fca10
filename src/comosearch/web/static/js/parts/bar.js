// The bar at the top: the views, the one search box, and what the server is doing.

import { button, h, submitting, targetOf } from "../core/dom.js";
import { counted, folded } from "../core/format.js";
import { address, currentRoute, filters, go, varied } from "../core/route.js";
import { read, state } from "../core/store.js";
import { searchByFiles } from "../core/subjects.js";
import { icon } from "./icons.js";
import { pickPicture, progressBar, progressText } from "./notices.js";

const SUFFIXES =
  "heic heif hif avif tif tiff pnm ppm pgm jxl jp2 j2k psd psb dng cr2 cr3 nef nrw arw raf orf rw2 pef srw";

/** @type {() => {keyword: string, images: number}[]} */
export const keywords = () => read("keywords").data?.keywords ?? [];

/** Words are a keyword if they are one, or if no phrase can be read. Beside a query they join it. */
function searchFor(/** @type {string} */ words) {
  const isKeyword = keywords().some(({ keyword }) => folded(keyword) === folded(words));
  const kind = state.status?.reads_text && !isKeyword ? "text" : "keyword";
  const asked = { keyword: null, text: null, [kind]: words };
  const { id, upload } = currentRoute().parameters;
  if (id || upload) go(varied(asked));
  else go(address(words ? "search" : "", { ...asked, ...filters() }));
}

function searchBox() {
  const { parameters, base } = currentRoute();
  const known = keywords();
  const isPhrase = state.status?.reads_text;
  return h(
    "form",
    { role: "search", onsubmit: submitting(({ words }) => searchFor(words)) },
    icon("search"),
    h("input", {
      key: base,
      name: "words",
      type: "search",
      list: "keywords",
      "aria-label": "Search",
      placeholder: isPhrase ? "Describe a picture" : known.length ? "Keyword" : "Search by words",
      autocomplete: "off",
      autocapitalize: "off",
      ".value": parameters.text ?? parameters.keyword ?? "",
      oninput(/** @type {InputEvent} */ event) {
        const isChosenFromList = [undefined, "insertReplacementText"].includes(event.inputType);
        if (isChosenFromList) targetOf(event).closest("form")?.requestSubmit();
      },
    }),
    h(
      "datalist",
      { id: "keywords" },
      known.map(({ keyword, images }) =>
        h("option", { value: keyword }, counted(images, "picture")),
      ),
    ),
  );
}

function activity() {
  const { activity, trouble } = state.status ?? {};
  const props = { class: "activity", href: address("folders", filters()) };
  if (trouble) return h("a", { ...props, class: "activity trouble" }, "Indexing has stopped");
  return activity && h("a", props, h("span", {}, progressText(activity)), progressBar(activity));
}

export function bar() {
  const { view } = currentRoute();
  /** @type {(to: string, text: string, glyph: Parameters<typeof icon>[0]) => VirtualNode} */
  const link = (to, text, glyph) =>
    h(
      "a",
      { href: address(to, filters()), "aria-current": view === to && "page" },
      icon(glyph),
      text,
    );
  const isOpen = state.status && state.failure?.status !== 401;
  return h(
    "header",
    { class: "bar" },
    h(
      "a",
      { class: "brand", href: "#/", "aria-label": "CoMo Search" },
      h("img", { src: "static/icon.svg", alt: "", width: 26, height: 26 }),
      h("span", {}, "CoMo Search"),
    ),
    h(
      "nav",
      { "aria-label": "Views" },
      link("", "Library", "library"),
      link("duplicates", "Duplicates", "duplicates"),
      link("folders", "Folders", "folders"),
    ),
    activity(),
    isOpen && searchBox(),
    button([icon("camera"), h("span", { class: "wide" }, "Search by picture")], pickPicture, {
      class: "primary",
      "aria-label": "Search by picture",
    }),
    h("input", {
      id: "file",
      type: "file",
      accept: ["image/*", ...SUFFIXES.split(" ")].join(",."),
      hidden: true,
      onchange(/** @type {Event} */ event) {
        const input = /** @type {HTMLInputElement} */ (event.target);
        searchByFiles([...(input.files ?? [])]);
        input.value = "";
      },
    }),
  );
}
