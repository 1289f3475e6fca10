// What is indexed, what could not be, and search by meaning.

import { button, h } from "../core/dom.js";
import { counted, number } from "../core/format.js";
import { address, amend } from "../core/route.js";
import { change, read, say, state, update } from "../core/store.js";
import { chooser } from "../parts/chooser.js";
import { icon } from "../parts/icons.js";
import { wholeName } from "../parts/names.js";
import { progressBar, progressText, remark, sentence } from "../parts/notices.js";
import { question } from "../parts/question.js";

const PAGE = 50;
const LARGEST_PAGE = 1000;

/** @type {(title: string, ...content: Child[]) => VirtualNode} */
const section = (title, ...content) =>
  h("section", { "aria-label": title }, h("h2", {}, title), content);

/** @type {(status: Status) => Child} */
function followed({ folders, read_only, watching, activity, trouble }) {
  /** @type {Folders["folders"]} */
  const counts = read("folders").data?.folders ?? [];
  const row = (/** @type {Status["folders"][0]} */ folder) => {
    const { path } = folder;
    const images = counts.find((each) => each.path === path)?.images;
    return h(
      "li",
      { key: path },
      h(
        "a",
        { href: address("", { in: path }) },
        icon("folders"),
        h("div", {}, wholeName(folder.name), h("small", { class: "path" }, h("bdi", {}, path))),
      ),
      !folder.in_reach && h("span", { class: "tag unchecked" }, "Out of reach"),
      h("small", {}, images !== undefined && counted(images, "picture")),
      !read_only &&
        button("Remove", () => update({ question: path }), {
          "aria-label": `Remove ${folder.name}`,
        }),
    );
  };
  const upToDate = watching
    ? "New, changed and deleted pictures are noticed as it happens."
    : "Run `como index` to bring the index up to date.";
  return h(
    "div",
    { class: "panel" },
    h("ul", {}, folders.map(row)),
    trouble && h("p", { class: "trouble", role: "alert" }, sentence(trouble)),
    h(
      "footer",
      {},
      h("small", {}, activity ? progressText(activity) : sentence(upToDate)),
      activity
        ? progressBar(activity)
        : !read_only && button("Look again now", () => change("refresh")),
    ),
  );
}

/** @type {(folder: Folder) => Child} */
function removal({ name, path }) {
  async function remove() {
    const answer = await change("folders/remove", { path });
    if (answer) say({ text: `Took ${counted(answer.removed, "picture")} out of the index.` });
  }
  const text = "Its pictures leave the index, with their keywords. The files stay on your disk.";
  return question(path, `Remove ${name}?`, h("p", {}, text), "Remove", remove);
}

/** @type {(status: Status) => Child} */
function meaning({ reads_text, read_only, activity }) {
  const what = "Find pictures by describing them in English, such as “a dog on a beach”.";
  /** @type {(text: string, ...more: Child[]) => VirtualNode} */
  const panel = (text, ...more) =>
    h("div", { class: "panel setting" }, h("p", {}, what, h("small", {}, sentence(text))), more);
  if (reads_text)
    return panel("Type a phrase in the box at the top.", h("span", { class: "tag keeper" }, "On"));
  if (read_only) return panel("To switch it on, run `como upgrade --preset semantic`.");
  const { download_megabytes: megabytes, obstacle } = read("semantic").data ?? {};
  if (obstacle) return panel(obstacle);
  const download = megabytes ? `It downloads a model of ${number(megabytes)} MB, once. ` : "";
  return panel(
    `${download}Your pictures are read again in the background, and never leave this computer.`,
    button("Switch on", () => change("semantic"), {
      class: "primary",
      disabled: megabytes === undefined || Boolean(activity?.task.includes("semantic")),
    }),
  );
}

function skipped(/** @type {number} */ limit) {
  /** @type {{total?: number, files?: Problem[], left_out?: string}} */
  const { total = 0, files = [], left_out } = read("skipped", { limit }).data ?? {};
  const row = (/** @type {Problem} */ file) =>
    h(
      "li",
      {},
      h("div", {}, wholeName(file.name), h("small", { class: "path" }, h("bdi", {}, file.folder))),
      h("small", { class: "reason" }, file.reason),
    );
  const rest = `${number(total - files.length)} more. \`como index\` lists them all.`;
  return (
    (total > 0 || left_out) &&
    section(
      total ? `${counted(total, "file")} skipped` : "Left out",
      h(
        "div",
        { class: "panel skipped" },
        h("ul", {}, files.map(row)),
        total > files.length &&
          h(
            "footer",
            {},
            limit < LARGEST_PAGE
              ? button("Show more", () => amend({ count: LARGEST_PAGE }))
              : sentence(rest),
          ),
        left_out && h("footer", {}, h("small", {}, `Left out: ${left_out}.`)),
      ),
    )
  );
}

/** @type {(route: Route, status: Status) => View} */
export function foldersView({ parameters }, status) {
  const content = h(
    "div",
    { class: "settings" },
    h(
      "div",
      { class: "heading" },
      h("h1", {}, "Folders"),
      h("span", { class: "count" }, counted(status.images, "picture")),
    ),
    remark(status.read_only),
    status.folders.length > 0 && followed(status),
    !status.read_only && section("Add a folder", chooser()),
    section("Search by meaning", meaning(status)),
    skipped(Math.min(Number(parameters.count) || PAGE, LARGEST_PAGE)),
    h(
      "p",
      { class: "quiet" },
      "Programs can use the ",
      h("a", { class: "plain", href: "docs", target: "_blank" }, "REST API"),
      ".",
    ),
  );
  return { title: "Folders", content, dialog: state.question && status.folders.map(removal) };
}
