// Empty, loading and error states.

import { button, html } from "./dom.js";
import { setToken, token } from "./token.js";

const TITLES = {
  0: "No answer",
  404: "That picture is not in the index",
  410: "That file is out of reach",
  413: "That picture is too large",
  415: "That file cannot be read as a picture",
};

/** A sentence in which commands stand between backticks. */
function sentence(text) {
  const parts = text.split(/`(como [^`]*)`/);
  return html(
    "p",
    {},
    parts.map((part, place) => (place % 2 ? html("code", {}, part) : part)),
  );
}

export const notice = (title, text, ...more) =>
  html("div", { class: "notice", role: "status" }, html("h2", {}, title), sentence(text), more);

export const loading = (text, ...more) =>
  html(
    "div",
    { class: "notice loading", role: "status" },
    html("span", { class: "spinner" }),
    html("p", {}, text),
    more,
  );

/** Ask for the view to be made anew. */
export const retry = () => dispatchEvent(new Event("retry"));

export function failure(error) {
  return Object.assign(error.status === 401 ? tokenForm() : explanation(error), { role: "alert" });
}

function explanation(error) {
  const action = [404, 410, 413, 415].includes(error.status)
    ? button("Choose another picture", () => document.getElementById("file").click())
    : button("Try again", retry);
  return notice(TITLES[error.status] ?? "That did not work", error.message, action);
}

function tokenForm() {
  const input = html("input", { type: "password", required: true, "aria-label": "Token" });
  const onsubmit = (event) => {
    event.preventDefault();
    setToken(input.value);
    retry();
  };
  return notice(
    token ? "That is not this server’s token" : "This server needs its token",
    "Open the whole link that `como serve` printed, or enter its current token here.",
    html("form", { onsubmit }, input, html("button", { class: "primary" }, "Unlock")),
  );
}
