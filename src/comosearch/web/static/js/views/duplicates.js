// Groups of the files of one picture, each with its keeper first.

import { get, post, withQuery } from "../core/api.js";
import { button, h } from "../core/dom.js";
import { counted, fileSize, number } from "../core/format.js";
import { amend, isFiltered, openPicture, varied } from "../core/route.js";
import { ask, change, read, state, update } from "../core/store.js";
import { movingFocus } from "../parts/arrows.js";
import { cardsFor } from "../parts/files.js";
import { filterBar, preferenceMenu, undatedRemark } from "../parts/filters.js";
import { awaiting, loading, notice, progressBar, progressText, remark } from "../parts/notices.js";
import { question } from "../parts/question.js";
import {
  amount,
  dismiss,
  grouping,
  relationOf,
  restore,
  setAside,
  sparesOf,
  undo,
} from "../parts/steps.js";
import { emptyViewer } from "../parts/viewer.js";
import { PAGE, review } from "./review.js";

const LARGEST_PAGE = 1000;
const CARDS = 12; // Of a group. Its review has them all.

/**
 * @typedef {{groups: Group[], total: number, spare_files: number, spare_bytes: number,
 *   undated?: number, outdated: boolean, can_undo: boolean, update: Activity | null}} Listed
 */

/**
 * All that is shown is fetched together, so no group is missed or listed twice.
 * @type {(query: Query, count: number) => Promise<Listed>}
 */
async function list(query, count) {
  /** @type {Map<string, Duplicate[]>} */
  const found = new Map();
  for (let offset = 0; ; ) {
    const limit = Math.min(count - offset, LARGEST_PAGE);
    const answer = await get("duplicates", { ...query, offset, limit, wait: 1, patched: true });
    if (!answer.groups) return { ...answer, groups: [], outdated: true, update: answer };
    for (const [at, key] of answer.keys.entries()) found.set(key, answer.groups[at]);
    offset += limit;
    if (offset < Math.min(count, answer.total)) continue;
    return { ...answer, groups: [...found].map(([key, files]) => ({ key, files })) };
  }
}

/** @type {(group: Group, place: number, card: ReturnType<typeof cardsFor>, canChange: boolean) => VirtualNode} */
function groupBox(group, place, card, canChange) {
  const { files } = group;
  const spares = sparesOf(group);
  const bytes = spares.reduce((sum, file) => sum + file.size, 0);
  const shown = files.slice(0, CARDS);
  const look = () => openPicture(files[1].id);
  const hidden = files.length - shown.length;
  return h(
    "section",
    {
      key: files[0].id,
      class: "group",
      "data-place": place,
      "aria-label": `Group ${place + 1}`,
      "--files": shown.length,
      tabindex: -1,
      onkeydown: (/** @type {KeyboardEvent} */ event) =>
        void (event.key === "Enter" && event.target === event.currentTarget && look()),
    },
    h("h2", {}, counted(files.length, "file"), bytes > 0 && ` · ${fileSize(bytes)} to gain`),
    h(
      "div",
      { class: "cards" },
      shown.map((file) =>
        card(file, { onclick: () => openPicture(file.id) }, null, relationOf(file)),
      ),
    ),
    h(
      "footer",
      {},
      hidden > 0 && button(`${number(hidden)} more`, () => openPicture(files[CARDS].id)),
      canChange && button("Not duplicates", () => dismiss(group)),
      canChange &&
        spares.length > 0 &&
        button(`Set aside ${number(spares.length)}`, () => setAside({ group: group.key })),
    ),
  );
}

/** What would move is worked out first, and nothing else does. */
function cleaningQuestion() {
  const choice = { ...grouping(), copies: state.cleansCopies };
  /** @type {Answer<Cleaning>} */
  const answer = ask(withQuery("plan", choice), () => post("duplicates/clean", choice));
  const plan = answer.data;
  const onchange = () => update({ cleansCopies: !state.cleansCopies });
  const stays = (/** @type {Problem} */ { name, reason }) =>
    h("li", {}, h("bdi", {}, name), `: ${reason}`);
  const body = [
    h(
      "p",
      {},
      "They move to a hidden folder on the same drive, from which you can put them back. Keepers and edits stay.",
    ),
    h(
      "label",
      {},
      h("input", { type: "checkbox", ".checked": state.cleansCopies, onchange }),
      "Resized and re-encoded copies too",
    ),
    awaiting(answer, "Checking…"),
    plan?.left_files && [
      h("p", {}, `${counted(plan.left_files, "file")} will be left alone:`),
      h("ul", {}, plan.left.map(stays)),
    ],
  ];
  const onYes = plan?.files ? () => setAside({ ...choice, plan: plan.plan }) : null;
  const yes = plan?.files ? `Set aside ${amount(plan)}` : "Set aside";
  return question("clean", "Set the spare files aside?", body, yes, onYes);
}

function reconsideringQuestion() {
  const text =
    "Groups that you marked “not duplicates” come back, and each group’s best file is its keeper again.";
  return question("reconsider", "Forget your choices?", h("p", {}, text), "Forget them", () =>
    change("duplicates/reconsider"),
  );
}

function lastCleaning(/** @type {boolean} */ canUndo) {
  /** @type {Cleaning | undefined} */
  const aside = read("duplicates/aside").data;
  if (!aside?.files) return null;
  const [one, it] =
    aside.folders.length > 1 ? ["these hidden folders", "them"] : ["this hidden folder", "it"];
  return remark(
    `Last set aside: ${amount(aside)}. To free the space, delete ${one} once you no longer need ${it}: ${aside.folders.join(", ")}`,
    !canUndo && button("Put back", restore),
  );
}

/** @type {(listed: Listed, similar: boolean) => Child} */
function standIn({ update, total }, similar) {
  if (total) return null;
  if (update) return loading(progressText(update), progressBar(update));
  const where = isFiltered() ? "among these" : "in your library";
  const advice = similar ? "" : " Choose “Similar shots too” to group other shots of one thing.";
  return notice("No duplicates", `No picture is ${where} twice.${advice}`);
}

/** @type {(route: Route, status: Status) => View} */
export function duplicatesView({ parameters }, status) {
  const [query, canChange] = [grouping(), !status.read_only];
  const [need, open] = [Number(parameters.count) || PAGE, Number(parameters.open)];
  const isInterim = (/** @type {Listed} */ data) => data.outdated;
  const answer = ask(withQuery("duplicates", query), () => list(query, need), {
    need,
    isInterim,
  });
  const listed = answer.data;
  const { groups = [], total = 0, spare_files: files = 0, spare_bytes: bytes = 0 } = listed ?? {};
  /** @type {(text: string, similar: boolean) => VirtualNode} */
  const kind = (text, similar) =>
    h(
      "a",
      {
        href: varied({ similar: similar || null }),
        "aria-current": similar === query.similar && "true",
      },
      text,
    );
  const card = cardsFor(groups.flatMap((group) => group.files.slice(0, CARDS)));
  const saving = files
    ? `${amount({ files, bytes })} can go`
    : "no file can go without losing something";
  const content = [
    h(
      "div",
      { class: "heading" },
      h("h1", {}, "Duplicates"),
      h(
        "span",
        { class: "count" },
        total > 0 && [
          `${counted(total, "group")}; ${saving}`,
          listed?.update && ". Looking for changes…",
        ],
      ),
      h(
        "div",
        { class: "actions" },
        canChange && listed?.can_undo && button("Undo", undo),
        canChange && files > 0 && button("Set aside all…", () => update({ question: "clean" })),
        total > 0 &&
          button("Review", () => openPicture(groups[0].files[1].id), { class: "primary" }),
      ),
    ),
    filterBar(
      preferenceMenu(),
      h(
        "nav",
        { class: "switch", "aria-label": "What to group" },
        kind("Copies", false),
        kind("Similar shots too", true),
      ),
    ),
    canChange && lastCleaning(Boolean(listed?.can_undo)),
    remark(status.activity?.task === "Indexing" && "Indexing is under way, so more may turn up."),
    undatedRemark(listed?.undated),
    listed ? standIn(listed, query.similar) : awaiting(answer, "Comparing your pictures…"),
    h(
      "div",
      { class: "groups", onkeydown: movingFocus(groups.length) },
      groups.map((group, place) => groupBox(group, place, card, canChange)),
    ),
    h(
      "div",
      { class: "footer" },
      groups.length < total
        ? button("Show more", () => amend({ count: groups.length + PAGE }))
        : canChange &&
            listed &&
            !listed.update &&
            button("Forget my choices…", () => update({ question: "reconsider" }), {
              class: "faint",
            }),
    ),
  ];
  const dialog = [
    state.question === "clean" && cleaningQuestion(),
    reconsideringQuestion(),
    listed && open > 0 && review(listed, open, canChange),
    listed && open > 0 && !answer.isFresh && emptyViewer(),
  ];
  return { title: "Duplicates", content, dialog, isReady: groups.length > 0 };
}
