// The steps of a review, which the list of groups and the viewer share.

import { h } from "../core/dom.js";
import { capitalised, counted, fileSize } from "../core/format.js";
import { currentRoute, filters, openPicture } from "../core/route.js";
import { change, say } from "../core/store.js";

const RELATIONS = {
  keeper: "Keeper",
  identical: "Identical",
  copy: "Copy",
  edit: "Edit",
  unchecked: "Unchecked",
  similar: "Similar",
};

export const relationTag = (/** @type {Duplicate} */ { relation }) =>
  h("span", { class: `tag ${relation}` }, RELATIONS[relation]);

export const relationOf = (/** @type {Duplicate} */ file) =>
  h("span", { class: "relation" }, relationTag(file), " ", capitalised(file.reason));

/** What the groups are listed by. */
export const grouping = () => ({
  similar: Boolean(currentRoute().parameters.similar),
  prefer: currentRoute().parameters.prefer,
  ...filters(),
});

export const sparesOf = (/** @type {Group} */ { files }) => files.filter((file) => file.removable);

export const amount = (/** @type {{files: number, bytes: number}} */ { files, bytes }) =>
  `${counted(files, "file")} (${fileSize(bytes)})`;

/** @type {(verb: string, report: Cleaning) => Toast} */
function outcome(verb, report) {
  const { files, left, left_files } = report;
  const others =
    left_files > 1 && `So ${left_files > 2 ? "do" : "does"} ${counted(left_files - 1, "other")}.`;
  const stays = left.length > 0 && `${left[0].name} stays where it is: ${left[0].reason}.`;
  const text = [files > 0 && `${verb} ${amount(report)}.`, stays, others].filter(Boolean).join(" ");
  return { text: text || "No file has moved.", isTrouble: left_files > 0 };
}

/** Each step gives whether it was taken. */
export async function setAside(/** @type {object} */ which) {
  const report = await change("duplicates/clean", {
    ...grouping(),
    copies: true,
    ...which,
    apply: true,
  });
  if (report) say({ ...outcome("Set aside", report), undo: report.files ? undo : undefined });
  return report?.files > 0;
}

export async function dismiss(/** @type {Group} */ { key }) {
  const isDone = Boolean(await change("duplicates/dismiss", { ...grouping(), group: key }));
  if (isDone) say({ text: "These will not be grouped again.", undo });
  return isDone;
}

/** @type {(group: Group, file: Duplicate) => Promise<boolean>} */
export async function keep({ key }, { id, name }) {
  const isDone = Boolean(await change("duplicates/keeper", { ...grouping(), group: key, id }));
  if (isDone) say({ text: `${name} is the keeper now.`, undo });
  return isDone;
}

export async function undo() {
  const report = await change("duplicates/undo");
  if (!report) return;
  say(report.files || report.left_files ? outcome("Put back", report) : { text: "Undone." });
  const file = report.groups[0]?.[1];
  if (file && currentRoute().parameters.open) openPicture(file.id);
}

export async function restore() {
  const report = await change("duplicates/restore");
  if (report) say(outcome("Put back", report));
}
