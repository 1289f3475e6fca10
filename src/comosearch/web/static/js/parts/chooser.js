// Looking through the disk for a folder to index.

import { button, h, submitting } from "../core/dom.js";
import { counted } from "../core/format.js";
import { address, currentRoute, go, varied } from "../core/route.js";
import { change, read, state } from "../core/store.js";
import { icon } from "./icons.js";
import { name, tellingApart } from "./names.js";
import { loading } from "./notices.js";

async function add(/** @type {string} */ path) {
  if (await change("folders", { path })) go(address(""));
}

/** @type {(label: Child, look: string | null) => VirtualNode} */
const step = (label, look) => h("a", { href: varied({ look }) }, label);

export function chooser() {
  const { look } = currentRoute().parameters;
  /** @type {Answer<{trail: Folder[], folders: Folder[], pictures: number}>} */
  const { data, error } = read("disk", { path: look });
  const { trail = [], folders = [], pictures = 0 } = data ?? {};
  const here = trail.at(-1);
  const named = tellingApart(folders.map((folder) => folder.name));
  const row = (/** @type {Folder} */ { name, path }) =>
    h(
      "li",
      { key: path },
      step([icon("folders"), named(name), !here && path !== name && h("small", {}, path)], path),
      state.status?.folders.some((folder) => folder.path === path)
        ? h("small", {}, "Added")
        : button("Add", () => add(path), { "aria-label": `Add ${name}` }),
    );
  const holding = `${counted(pictures, "picture")} and ${counted(folders.length, "folder")}`;
  return h(
    "section",
    { class: "chooser panel", "aria-label": "Choose a folder" },
    h(
      "nav",
      { class: "trail", "aria-label": "Folders above" },
      step("Places", null),
      trail.map((folder) => [icon("next"), step(name(folder.name), folder.path)]),
    ),
    h("ul", { key: look ?? "" }, folders.map(row)),
    error
      ? h("p", { class: "trouble", role: "alert" }, error.message)
      : !data && loading("Reading…"),
    here &&
      h(
        "footer",
        {},
        h("small", {}, `It holds ${holding}.`),
        button(["Add this folder"], () => add(here.path), { class: "primary" }),
      ),
    h(
      "form",
      { onsubmit: submitting(({ path }) => go(varied({ look: path }))) },
      h("input", {
        name: "path",
        "aria-label": "Path of a folder",
        placeholder: "Or type a folder’s path",
        autocapitalize: "off",
        spellcheck: "false",
      }),
      h("button", {}, "Go"),
    ),
  );
}
