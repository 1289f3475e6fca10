// A query and its hits: matches first, with look-alikes set apart from them.

import { get, withQuery } from "../core/api.js";
import { button, h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { address, amend, filters, go, isFiltered, openPicture, varied } from "../core/route.js";
import { ask, state, update } from "../core/store.js";
import { indexed, pictureWith, uploaded } from "../core/subjects.js";
import { movingFocus } from "../parts/arrows.js";
import { keywords } from "../parts/bar.js";
import { cardsFor, factsLine, fileButtons } from "../parts/files.js";
import { filterBar, undatedRemark } from "../parts/filters.js";
import { icon, iconButton } from "../parts/icons.js";
import { labelling } from "../parts/labels.js";
import { wholeName } from "../parts/names.js";
import { awaiting, notice, remark } from "../parts/notices.js";
import { pixels } from "../parts/pixels.js";
import { selecting } from "../parts/selection.js";
import { corners, drawing, parseRegion, spotlight, stage } from "../parts/stage.js";
import { emptyViewer, loneViewer, viewer } from "../parts/viewer.js";

const PAGE = 60;
const LARGEST_PAGE = 1000;
const SUGGESTIONS = 24;
/** The scores from which docs/searching.md calls a hit convincing, and alike. */
const [CONVINCING, ALIKE] = [0.5, 0.1];

/** @typedef {{hits: Hit[], hasMore: boolean, undated?: number, unseen?: number}} Found */

const score = (/** @type {Hit} */ hit) => hit.score.toFixed(2);

/**
 * All that is shown is fetched together, so no page of it is older than another.
 * @type {(subject: Subject | undefined, query: Query, count: number) => Promise<Found>}
 */
async function find(subject, query, count) {
  /** @type {Map<number, Hit>} */
  const hits = new Map();
  for (let offset = 0; ; ) {
    const options = { ...query, offset, k: Math.min(count - offset, LARGEST_PAGE) };
    const answer = await (subject ? subject.ask("search", options) : get("search", options));
    for (const hit of answer.hits) hits.set(hit.id, hit);
    offset += options.k;
    const hasMore = answer.hits.length === options.k;
    if (hasMore && offset < count) continue;
    hits.delete(Number(subject?.indexed?.id)); // The query itself is no news.
    return { ...answer, hits: [...hits.values()], hasMore };
  }
}

/** @type {(subject: Subject, labels: Label[], parameters: Route["parameters"]) => VirtualNode} */
function queryPanel(subject, labels, { region, keyword, text }) {
  const { facts, indexed: file } = subject;
  const { list, shapes } = labelling(labels, facts);
  const box = state.box ?? parseRegion(region);
  const picture = stage(
    subject,
    [pixels(subject.large), drawing(facts, [spotlight(facts, box && corners(box)), shapes])],
    selecting(facts, parseRegion(region), (chosen) => go(varied({ region: chosen.join() }))),
  );
  const { isBoxingByTouch } = state;
  /** @type {(label: string, change: Query) => VirtualNode} */
  const link = (label, change) => h("a", { class: "button", href: varied(change) }, label);
  return h(
    "aside",
    { class: "query panel", "aria-label": "Query" },
    h("div", { class: "easel" }, picture),
    h(
      "div",
      { class: "about" },
      h("div", {}, wholeName(facts.name), h("small", {}, factsLine(subject))),
      file && [iconButton("expand", "View it", () => openPicture(file.id)), fileButtons(file)],
    ),
    list,
    h("p", { class: "hint by-mouse" }, "Drag a box on the picture to search for a part of it."),
    h(
      "p",
      { class: "hint by-keyboard" },
      "Arrow keys move a box, Shift and arrows resize it, and Enter searches.",
    ),
    button(
      [icon("box"), isBoxingByTouch ? "Now drag a box on the picture" : "Search for a part"],
      () => update({ isBoxingByTouch: !isBoxingByTouch }),
      { class: "by-touch", "aria-pressed": String(isBoxingByTouch) },
    ),
    region && link("Use the whole picture", { region: null }),
    (keyword || text) &&
      link(`Drop the ${text ? "phrase" : "keyword"}`, { keyword: null, text: null }),
  );
}

const scope = () => (isFiltered() ? "with these filters" : "in your library");

/** @type {(parameters: Route["parameters"], status: Status) => VirtualNode} */
function nothingFound({ keyword, text }, { reads_text }) {
  if (text) {
    const nearest = h(
      "a",
      { class: "button", href: varied({ weak: 1 }) },
      "Show the nearest anyway",
    );
    return notice(`Nothing ${scope()} fits this phrase`, "Try other words, in English.", nearest);
  }
  if (!keyword)
    return notice(`No other pictures ${scope()}`, "There is nothing to compare it with.");
  const links = keywords()
    .slice(0, SUGGESTIONS)
    .map(({ keyword }) =>
      h("a", { class: "button", href: varied({ keyword }) }, h("bdi", {}, keyword)),
    );
  const meaning = h(
    "a",
    { class: "button primary", href: address("folders") },
    "Set up search by meaning",
  );
  return notice(
    "Nothing found with this keyword",
    links.length ? "These are in use:" : "No picture has keywords. Search by meaning needs none.",
    h("div", { class: "choices" }, links),
    !reads_text && meaning,
  );
}

/**
 * The hits in their sections, each with its heading.
 * @type {(hits: Hit[], parameters: Route["parameters"], status: Status) => {title: string, note?: string, hits: Hit[]}[]}
 */
function sections(hits, { id, upload, text, weak }, { preset }) {
  const byPicture = Boolean(id || upload);
  // Keywords have no weak tail. The paper preset, and a picture with a phrase, only rank.
  if (byPicture ? text || preset === "paper" : !text) return [{ title: "", hits }];
  const strong = hits.filter((hit) => hit.confirmed || hit.score >= CONVINCING);
  const rest = hits.filter((hit) => !strong.includes(hit));
  if (text)
    return [
      { title: "", hits: strong },
      { title: "Weaker fits", hits: rest },
    ];
  const isAlike = (/** @type {Hit} */ hit) => hit.score >= ALIKE;
  return [
    {
      title: "Matches",
      note: "The same picture, a part or an edit of it, or the same scene",
      hits: strong,
    },
    {
      title: "Look-alikes",
      note: "Alike to look at, but nothing shows that they are the same",
      hits: rest.filter(isAlike),
    },
    {
      title: "Next nearest",
      note: "Probably unrelated",
      hits: id || weak ? rest.filter((hit) => !isAlike(hit)) : [],
    },
  ];
}

/** @type {(found: Found, parts: ReturnType<typeof sections>, parameters: Route["parameters"]) => Child} */
function headline({ hits, hasMore }, parts, { id, upload, region, keyword, text }) {
  const tagged = keyword && [id || upload || text ? ", tagged " : "Tagged ", h("q", {}, keyword)];
  const phrase = text && [(id || upload) && ", and ", h("q", {}, text)];
  const like = (id || upload) && `Like this ${region ? "part" : "picture"}`;
  const [best] = parts;
  const isOpenEnded = hasMore && best.hits.length === hits.length;
  if (best.title !== "Matches") {
    const count = `${isOpenEnded ? "The first " : ""}${counted(best.hits.length, "picture")}`;
    return [
      h("h1", {}, like, phrase, tagged),
      best.hits.length > 0 && h("span", { class: "count" }, count),
    ];
  }
  const matches = `${isOpenEnded ? "At least " : ""}${counted(best.hits.length, "match", "matches")}`;
  const verdict = best.hits.length ? matches : `No ${id && !region ? "other " : ""}match`;
  return h("h1", {}, `${verdict}${region ? " for this part" : ""} ${scope()}`, tagged);
}

/** @type {(hit: Hit, isByPicture: boolean, isKeyword: boolean) => Child} */
function verdictOn(hit, isByPicture, isKeyword) {
  const area = hit.confirmed ? "The matched area is outlined" : "Alike, with no area matched";
  return [
    h("span", { class: "score" }, `${isKeyword ? "Confidence" : "Score"} ${score(hit)}`),
    isByPicture && area,
  ];
}

/** @type {(answer: Answer<Found>, route: Route, status: Status, subject?: Subject) => View} */
function results(answer, { parameters }, status, subject) {
  const { region, keyword, text, open, id, frame, weak } = parameters;
  const found = answer.data;
  const parts = sections(found?.hits ?? [], parameters, status);
  const shown = parts.flatMap((part) => part.hits);
  const places = new Map(shown.map((hit, place) => [hit.id, place]));
  const card = cardsFor(shown);
  const hitCard = (/** @type {Hit} */ hit) =>
    card(hit, { "data-place": places.get(hit.id), onclick: () => openPicture(hit.id) }, [
      hit.confirmed && h("span", { class: "badge good" }, "Match"),
      h("span", { class: "score", title: "Score, from 0 to 1" }, score(hit)),
    ]);
  const hidden = (found?.hits.length ?? 0) - shown.length;
  const more = () => amend({ count: Math.ceil(shown.length / PAGE + 1) * PAGE });
  const content = [
    h(
      "div",
      { class: "heading" },
      found ? headline(found, parts, parameters) : h("h1", {}, "Search"),
    ),
    filterBar(),
    remark(status.activity?.task === "Indexing" && "Indexing is under way, so more may turn up."),
    remark(
      found?.unseen &&
        `${counted(found.unseen, "picture has", "pictures have")} not been read for their meaning yet.`,
    ),
    status.reads_text &&
      keyword &&
      !text &&
      remark(
        "These have it as a keyword.",
        h(
          "a",
          { class: "plain", href: varied({ keyword: null, text: keyword }) },
          "Search by meaning instead",
        ),
      ),
    undatedRemark(found?.undated),
    awaiting(answer, "Searching…"),
    found?.hits.length === 0 && nothingFound(parameters, status),
    h(
      "div",
      { class: "hits", onkeydown: movingFocus(shown.length), "aria-busy": String(!answer.isFresh) },
      parts.map(
        ({ title, note, hits }) =>
          hits.length > 0 && [
            title && h("h2", {}, title, h("small", {}, note)),
            h("div", { key: title, class: "cards" }, hits.map(hitCard)),
          ],
      ),
    ),
    hidden > 0 &&
      !shown.length &&
      notice(
        "Nothing even looks like it",
        `The best score is ${score(/** @type {Found} */ (found).hits[0])}, out of 1.`,
      ),
    h(
      "div",
      { class: "footer" },
      hidden > 0 && !weak
        ? h("a", { class: "button", href: varied({ weak: 1 }) }, "Show the nearest anyway")
        : found?.hasMore && button("Show more", more, { "aria-disabled": String(!answer.isFresh) }),
    ),
  ];
  const place = places.get(Number(open));
  const hit = shown[place ?? -1];
  const dialog = hit
    ? viewer({
        picture: hit,
        place,
        count: shown.length,
        at: (at) => shown[at],
        reference: subject && { subject, region, role: "Query" },
        note: verdictOn(hit, Boolean(subject), !subject && !text),
        outline: hit.outline,
        showsRegions: !subject && !text,
      })
    : open && (open === id ? loneViewer(open, frame) : !answer.isFresh && emptyViewer());
  return { title: "Search", content, dialog, isReady: Boolean(found) };
}

/** @type {(route: Route, status: Status) => View} */
export function searchView(route, status) {
  const { id, frame, upload, region, keyword, text, weak, count } = route.parameters;
  const picture = id ? pictureWith(id, frame) : undefined;
  const source = picture ?? (upload ? uploaded(upload) : undefined);
  if (source && !source.data)
    return { title: "Search", content: awaiting(source, "Reading the picture…"), isReady: false };
  const subject = picture?.data
    ? indexed(picture.data)
    : /** @type {Subject | undefined} */ (source?.data);
  const query = { region, keyword, text, min_score: text && weak ? 0 : null, ...filters() };
  const need = Number(count) || PAGE;
  const load = () => find(subject, query, need);
  const view = results(
    ask(withQuery(`search ${subject?.key}`, query), load, { need }),
    route,
    status,
    subject,
  );
  const panel = subject && queryPanel(subject, picture?.data?.labels ?? [], route.parameters);
  return {
    ...view,
    content: h("section", { class: subject && "search" }, panel, h("div", {}, view.content)),
  };
}
