// A query and its hits.

import { get } from "./api.js";
import { moveFocus } from "./arrows.js";
import { card } from "./cards.js";
import { button, fill, html } from "./dom.js";
import { sizes } from "./format.js";
import { labelList } from "./labels.js";
import { failure, loading, notice } from "./notices.js";
import { address, go } from "./route.js";
import { selectOn } from "./selection.js";
import { parseRegion, Stage } from "./stage.js";
import { indexed, uploaded } from "./subjects.js";

const PAGE = 60;
const SUGGESTIONS = 24;

const score = (hit) => hit.score.toFixed(2);

function hitCard(hit) {
  const aside = html("span", { class: "score", title: "Score, from 0 to 1" }, score(hit));
  return card(hit, { badge: hit.confirmed && "Match", aside });
}

function queryPanel(parameters, { subject, facts, region }) {
  const changed = (change) => address("search", { ...parameters, ...change });
  const stage = new Stage(subject, facts);
  selectOn(stage, parseRegion(region), (box) => go(changed({ region: box.join() })));
  return html(
    "aside",
    { class: "query", "aria-label": "Query" },
    html("div", { class: "easel" }, stage.element),
    html("strong", { class: "name" }, facts.name),
    html("span", { class: "quiet" }, sizes(facts)),
    labelList(facts.labels, stage, () => false),
    html(
      "p",
      { class: "hint by-pointer" },
      "Drag a box on the picture to search for a part of it.",
    ),
    html(
      "p",
      { class: "hint by-keyboard" },
      "Arrow keys move a box, Shift and arrows resize it, and Enter searches.",
    ),
    region &&
      html("a", { class: "button", href: changed({ region: null }) }, "Use the whole picture"),
    parameters.keyword &&
      html("a", { class: "button", href: changed({ keyword: null }) }, "Drop the keyword"),
  );
}

async function nothingFound(keyword) {
  if (!keyword) return notice("No other pictures", "Add some with `como index FOLDER`.");
  const { keywords } = await get("keywords");
  const links = keywords
    .slice(0, SUGGESTIONS)
    .map(({ keyword }) =>
      html(
        "a",
        { class: "button", href: address("search", { keyword }) },
        html("bdi", {}, keyword),
      ),
    );
  const advice = links.length ? "These are in use:" : "Tag the index with `como annotate apply`.";
  return notice(
    "Nothing found with this keyword",
    advice,
    html("div", { class: "choices" }, links),
  );
}

export function searchView(parameters) {
  const { id, upload, region, keyword } = parameters;
  const byPicture = Boolean(id || upload);
  const tagged = keyword && [byPicture ? ", tagged " : "Tagged ", html("q", {}, keyword)];
  const subjectText = byPicture && (region ? "Like this part" : "Like this picture");
  const cards = html("div", { class: "cards", onkeydown: moveFocus });
  const footer = html("div", { class: "footer" });
  const element = html(
    "section",
    { class: byPicture && "search" },
    html(
      "div",
      {},
      html("div", { class: "heading" }, html("h1", {}, subjectText, tagged)),
      cards,
      footer,
    ),
  );
  const hits = [];
  let [subject, reference, offset] = [null, null, 0];

  async function fetchMore() {
    fill(footer, loading("Searching…"));
    const options = { k: PAGE, offset, region, keyword };
    const answer = await (subject ? subject.search(options) : get("search", options));
    // The query itself is no news, and pages overlap if the index has grown in between.
    const seen = new Set([Number(id), ...hits.map((hit) => hit.id)]);
    const fresh = answer.hits.filter((hit) => !seen.has(hit.id));
    const freshCards = fresh.map(hitCard);
    hits.push(...fresh);
    cards.append(...freshCards);
    if (offset > 0) freshCards[0]?.focus({ preventScroll: true });
    offset += PAGE;
    const more = answer.hits.length === PAGE && button("Show more", () => fetchMore().catch(fail));
    fill(footer, hits.length ? more : await nothingFound(keyword));
  }

  async function start() {
    if (byPicture) {
      fill(footer, loading("Reading the picture…"));
      subject = id ? indexed(id) : await uploaded(upload);
      reference = { role: "Query", subject, region, facts: await subject.facts() };
      element.prepend(queryPanel(parameters, reference));
    }
    await fetchMore();
  }

  function fail(error) {
    fill(reference ? footer : element, failure(error));
  }

  function comparison(openId) {
    const image = hits.find((hit) => hit.id === openId);
    if (!image) return null;
    const note = [
      html("span", { class: "score" }, `${byPicture ? "Score" : "Confidence"} ${score(image)}`),
      byPicture &&
        (image.confirmed ? "The matched area is outlined" : "Alike, with no area matched"),
    ];
    return { image, among: hits, reference, role: byPicture && "Hit", note };
  }

  return { element, title: "Search", ready: start().catch(fail), comparison };
}
