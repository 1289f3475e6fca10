// The keyword box, which shows only where the index is annotated.

import { get } from "./api.js";
import { fill, html } from "./dom.js";
import { counted } from "./format.js";
import { address, currentRoute, go } from "./route.js";

const form = document.getElementById("keyword-form");
const input = document.getElementById("keyword");
const list = document.getElementById("keywords");

/** Beside a query, a keyword narrows its hits. Anywhere else it lists what is tagged. */
function search() {
  const { view, parameters } = currentRoute();
  const next = { ...(view === "search" && parameters), keyword: input.value.trim() };
  go(next.keyword || next.id || next.upload ? address("search", next) : address(""));
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  search();
});
input.addEventListener("input", (event) => {
  const isChosenFromList = (event.inputType ?? "insertReplacementText") === "insertReplacementText";
  if (isChosenFromList) search();
});

export function showKeyword(keyword) {
  input.value = keyword ?? "";
}

export async function loadKeywords() {
  const { keywords } = await get("keywords").catch(() => ({}));
  if (!keywords) return; // The view says what is wrong.
  form.hidden = keywords.length === 0;
  fill(
    list,
    keywords.map(({ keyword, images }) =>
      html("option", { value: keyword }, counted(images, "picture")),
    ),
  );
}
