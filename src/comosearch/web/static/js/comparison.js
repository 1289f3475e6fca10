// One picture opened on top of a view, beside the picture that it was found by.

import { button, fill, html } from "./dom.js";
import { sizes } from "./format.js";
import { histogram } from "./histogram.js";
import { labelList } from "./labels.js";
import { loading } from "./notices.js";
import { address, closePicture, openPicture } from "./route.js";
import { corners, parseRegion, Stage } from "./stage.js";
import { indexed } from "./subjects.js";

const dialog = document.querySelector("dialog");
const title = html("h2", { id: "comparison-title" });
const verdict = html("span", { class: "verdict" });
const searchLink = html("a", { class: "button" }, "Search by this");
const previous = button("←", () => step(-1), { "aria-label": "Previous", class: "icon" });
const next = button("→", () => step(1), { "aria-label": "Next", class: "icon" });
const close = button("✕", closePicture, { "aria-label": "Close", class: "icon", autofocus: true });
const panes = html("div", { class: "panes" });
let shown = null;

dialog.append(
  html("header", {}, title, verdict, html("div", {}, searchLink, previous, next), close),
  panes,
);
dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  closePicture();
});
dialog.addEventListener("click", (event) => event.target === dialog && closePicture());
dialog.addEventListener("keydown", (event) => {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (direction && !event.altKey && !event.metaKey) step(direction);
});

function step(direction) {
  const neighbour = shown.among[shown.among.indexOf(shown.image) + direction];
  if (neighbour) openPicture(neighbour.id);
}

function pane({ role, subject, facts, region, outline, showsLabels }) {
  const stage = new Stage(subject, facts);
  stage.spotlight(region ? corners(parseRegion(region)) : outline);
  const chart = html("div", { class: "chart" }, loading("Describing…"));
  const labels = html("div");
  Promise.all([subject.describe(region), subject.facts()]).then(
    ([descriptor, { labels: list }]) => {
      fill(chart, histogram(descriptor));
      fill(
        labels,
        labelList(list, stage, () => Boolean(showsLabels)),
      );
    },
    () =>
      fill(chart, html("p", { class: "quiet" }, "No histogram: the picture could not be read.")),
  );
  return html(
    "figure",
    {},
    html("div", { class: "easel" }, stage.element, role && html("span", { class: "badge" }, role)),
    html(
      "figcaption",
      {},
      html("strong", { class: "name" }, facts.name),
      html("span", {}, sizes(facts)),
      html("span", { class: "folder" }, facts.folder ?? "Your upload"),
    ),
    chart,
    labels,
  );
}

/** `image` is one of the list `among`. `reference` describes the pane to its left, if any. */
export function showComparison(comparison) {
  const { image, among, reference, role, note } = comparison;
  if (dialog.open && shown.image === image) return;
  const place = among.indexOf(image);
  title.textContent = `${place + 1} of ${among.length}`;
  fill(verdict, note);
  searchLink.href = address("search", { id: image.id });
  previous.ariaDisabled = place === 0;
  next.ariaDisabled = place === among.length - 1;
  const isSameReference = dialog.open && reference && shown.reference === reference;
  const left = isSameReference ? panes.firstChild : reference && pane(reference);
  const subject = indexed(image.id);
  fill(
    panes,
    left,
    pane({ role, subject, facts: image, outline: image.outline, showsLabels: !reference }),
  );
  shown = comparison;
  if (!dialog.open) dialog.showModal();
  else if (!dialog.contains(document.activeElement)) close.focus();
}

export const hideComparison = () => dialog.close();
