// Empty, loading and error states.

import { button, h, submitting } from "../core/dom.js";
import { number } from "../core/format.js";
import { refresh } from "../core/store.js";
import { setToken, token } from "../core/token.js";

/** @type {Record<number, string>} */
const TITLES = {
  0: "No answer",
  404: "That picture is not in the index",
  409: "That file has changed",
  410: "That file is out of reach",
  413: "That picture is too large",
  415: "That file cannot be read as a picture",
};

/** A text in which commands stand between backticks. */
export const sentence = (/** @type {string} */ text) =>
  text.split(/`((?:como|pip) [^`]*)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));

/** @type {(role: string) => (title: string, text: string, ...more: Child[]) => VirtualNode} */
const noticeAs =
  (role) =>
  (title, text, ...more) =>
    h("div", { class: "notice", role }, h("h2", {}, title), h("p", {}, sentence(text)), more);

export const notice = noticeAs("status");
const warning = noticeAs("alert");

/** @type {(text: string | false | 0 | null | undefined, ...more: Child[]) => Child} */
export const remark = (text, ...more) =>
  text && h("p", { class: "remark" }, h("span", {}, sentence(text)), more);

/** @type {(text: string, ...more: Child[]) => VirtualNode} */
export const loading = (text, ...more) =>
  h(
    "div",
    { class: "notice loading", role: "status" },
    h("span", { class: "spinner" }),
    h("p", {}, text),
    more,
  );

export const progressText = (/** @type {Activity} */ { task, done, total }) =>
  total ? `${task}: ${number(done)} of ${number(total)}` : `${task}…`;

export const progressBar = (/** @type {Activity} */ { task, done, total }) =>
  h("progress", { "aria-label": task, value: total > 0 && done, max: total || null });

export const pickPicture = () => document.getElementById("file")?.click();

export function failure(/** @type {Failure} */ { status, message }) {
  if (status === 401) return tokenForm();
  const action = [404, 409, 410, 413, 415].includes(status)
    ? button("Choose another picture", pickPicture)
    : button("Try again", refresh);
  return warning(TITLES[status] ?? "That did not work", message, action);
}

/**
 * What stands in for an answer that has not come, or that is a failure.
 * @type {(answer: Answer<unknown>, text: string) => Child}
 */
export const awaiting = ({ data, error }, text) =>
  !data && (error ? failure(error) : loading(text));

function tokenForm() {
  const onsubmit = submitting((fields) => {
    setToken(fields.token);
    refresh();
  });
  return warning(
    token ? "That is not this server’s token" : "This server needs its token",
    "Open the whole link that `como serve` printed, or enter its current token here.",
    h(
      "form",
      { onsubmit },
      h("input", { type: "password", name: "token", required: true, "aria-label": "Token" }),
      h("button", { class: "primary" }, "Unlock"),
    ),
  );
}
