// Groups of copies, side by side.

import { get } from "./api.js";
import { moveFocus } from "./arrows.js";
import { card } from "./cards.js";
import { button, fill, html } from "./dom.js";
import { counted, fileSize, number } from "./format.js";
import { failure, loading, notice } from "./notices.js";
import { address } from "./route.js";
import { indexed } from "./subjects.js";

const PAGE = 40;

function groupRow(group) {
  const cards = group.map((image, place) =>
    card(image, { badge: place === 0 && "Best copy", footnote: image.folder }),
  );
  const row = html("div", { class: "cards", onkeydown: moveFocus }, cards);
  const node = html(
    "section",
    { class: "group" },
    html("h2", {}, counted(group.length, "file")),
    row,
  );
  node.style.setProperty("--files", group.length);
  return node;
}

function progress({ task, done, total }) {
  if (!task) return loading("Comparing your pictures…");
  const text = total ? `${task}: ${number(done)} of ${number(total)}` : `${task}…`;
  return loading(text, html("progress", total ? { value: done, max: total } : {}));
}

export function duplicatesView({ similar }) {
  const choice = (text, value) =>
    html(
      "a",
      {
        href: address("duplicates", { similar: value }),
        "aria-current": !value === !similar && "true",
      },
      text,
    );
  const count = html("span", { class: "count" });
  const list = html("div", { class: "groups" });
  const footer = html("div", { class: "footer" });
  const element = html(
    "section",
    {},
    html(
      "div",
      { class: "heading" },
      html("h1", {}, "Duplicates"),
      count,
      html(
        "nav",
        { class: "switch", "aria-label": "What to group" },
        choice("Copies", null),
        choice("Similar shots too", "true"),
      ),
    ),
    list,
    footer,
  );
  const groups = [];
  let revision = null; // Holding to one keeps the pages in step while `como index` runs.

  async function fetchMore() {
    let answer = {};
    while (!answer.groups) {
      fill(footer, progress(answer));
      answer = await get("duplicates", {
        similar,
        revision,
        offset: groups.length,
        limit: PAGE,
        wait: 1,
      });
      revision = answer.revision;
    }
    const rows = answer.groups.map(groupRow);
    list.append(...rows);
    if (groups.length) rows[0]?.querySelector("button").focus({ preventScroll: true });
    groups.push(...answer.groups);
    if (answer.total === 0) {
      const advice = similar
        ? ""
        : " Choose “Similar shots too” to group other shots of one thing.";
      fill(footer, notice("No duplicates", `No picture is in the index twice.${advice}`));
      return;
    }
    const spare = `${counted(answer.spare_files, "file")} (${fileSize(answer.spare_bytes)})`;
    count.textContent = `${counted(answer.total, "group")}, with ${spare} beside the best`;
    fill(
      footer,
      groups.length < answer.total && button("Show more", () => fetchMore().catch(fail)),
    );
  }

  function fail(error) {
    fill(footer, failure(error));
  }

  function comparison(openId) {
    const group = groups.find((files) => files.some((image) => image.id === openId));
    if (!group) return null;
    const [best, ...among] = group;
    const reference = { role: "Best copy", subject: indexed(best.id), facts: best };
    const image = among.find(({ id }) => id === openId) ?? among[0];
    return {
      image,
      among,
      reference,
      role: "Other file",
      note: "Nothing is ever deleted from here",
    };
  }

  return { element, title: "Duplicates", ready: fetchMore().catch(fail), comparison };
}
