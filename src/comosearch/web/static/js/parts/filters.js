// The bar that narrows any view to a folder and to some dates.

import { button, h, submitting } from "../core/dom.js";
import { counted, date, number } from "../core/format.js";
import { currentRoute, filters, go, isFiltered, varied } from "../core/route.js";
import { read, state, update } from "../core/store.js";
import { icon } from "./icons.js";
import { name, tellingApart } from "./names.js";
import { awaiting, remark } from "./notices.js";

/** @type {(folder?: string) => Answer<Folders>} */
export const foldersIn = (folder) => read("folders", { ...filters(), in: folder });

/** @type {(kind: "folders" | "date" | "keep", label: Child, isSet: boolean, content: () => Child) => VirtualNode} */
function menu(kind, label, isSet, content) {
  const isOpen = state.menu === kind;
  const props = { class: isSet && "set", "aria-expanded": String(isOpen) };
  const toggle = () => update({ menu: isOpen ? "" : kind });
  return h(
    "div",
    { class: "menu" },
    button([icon(kind), label, icon("down")], toggle, props),
    isOpen && h("div", { class: "popover" }, content()),
  );
}

/** @type {(label: Child, change: Query, props?: object, count?: number) => VirtualNode} */
function choice(label, change, props = {}, count = undefined) {
  const figure = count !== undefined && h("small", {}, number(count));
  return h("a", { class: "row", href: varied(change), ...props }, label, figure);
}

/**
 * A menu that sets one parameter of the address to a folder.
 * @type {(kind: "folders" | "keep", parameter: string, none: string, verb?: string) => VirtualNode}
 */
function folderMenu(kind, parameter, none, verb = "") {
  const chosen = currentRoute().parameters[parameter];
  const label = chosen ? verb + (foldersIn(chosen).data?.trail.at(-1)?.name ?? chosen) : none;
  return menu(kind, name(label), Boolean(chosen), () => {
    const answer = foldersIn(chosen);
    const { trail = [], folders = [] } = answer.data ?? {};
    const named = tellingApart(folders.map((folder) => folder.name));
    /** @type {(text: Child, path: string | null, depth: number, images?: number) => VirtualNode} */
    const row = (text, path, depth, images) => {
      const props = {
        title: path,
        "--depth": depth,
        "aria-current": depth === trail.length && "true",
      };
      return choice(text, { [parameter]: path }, props, images);
    };
    return [
      row(none, null, 0),
      trail.map((folder, at) => row(name(folder.name), folder.path, at + 1)),
      folders.map(({ name, path, images }) => row(named(name), path, trail.length + 1, images)),
      awaiting(answer, "Reading…"),
    ];
  });
}

/** Of equally good files, the one in this folder is the keeper. */
export const preferenceMenu = () =>
  folderMenu("keep", "prefer", "Keep from any folder", "Keep from ");

function dateMenu() {
  const { since, until, in: folder } = filters();
  /** @type {{month: string | null, images: number}[]} */
  const months = read("months", { in: folder }).data?.months ?? [];
  /** @type {Map<string, number>} */
  const spans = new Map();
  for (const { month, images } of months) {
    if (!month) continue;
    const year = month.slice(0, 4);
    spans.set(year, (spans.get(year) ?? 0) + images);
    if (since?.startsWith(year) && until?.startsWith(year)) spans.set(month, images);
  }
  const undated = months.find(({ month }) => !month)?.images;
  const field = (/** @type {string} */ label, /** @type {object} */ props) =>
    h("input", { "aria-label": label, placeholder: label, size: 8, ...props });
  return [
    h(
      "form",
      { onsubmit: submitting((fields) => go(varied(fields))) },
      field("From", { name: "since", ".value": since ?? "", title: "2019, 2019-07 or 2019-07-14" }),
      field("To", { name: "until", ".value": until ?? "", title: "2019, 2019-07 or 2019-07-14" }),
      h("button", {}, "Set"),
    ),
    choice(
      "Any date",
      { since: null, until: null },
      { "aria-current": !(since || until) && "true" },
    ),
    [...spans].map(([span, images]) => {
      const isCurrent = span === since && span === until;
      const props = {
        key: span,
        "--depth": Number(span.length > 4),
        "aria-current": isCurrent && "true",
      };
      return choice(date(span), { since: span, until: span }, props, images);
    }),
    undated && h("small", { class: "row" }, `${counted(undated, "picture")} with no date`),
  ];
}

function dateLabel() {
  const { since, until } = filters();
  if (since && until) return since === until ? date(since) : `${date(since)} – ${date(until)}`;
  if (since) return `From ${date(since)}`;
  return until ? `Until ${date(until)}` : "Any date";
}

export function filterBar(/** @type {Child[]} */ ...more) {
  const { since, until } = filters();
  const cleared = varied({ in: null, since: null, until: null });
  return h(
    "div",
    { class: "toolbar", role: "group", "aria-label": "Filters" },
    folderMenu("folders", "in", "All folders"),
    menu("date", name(dateLabel()), Boolean(since || until), dateMenu),
    isFiltered() && h("a", { class: "plain", href: cleared }, "Clear"),
    more,
  );
}

export const undatedRemark = (undated = 0) =>
  remark(
    undated && `${counted(undated, "picture is", "pictures are")} left out for having no date.`,
  );
