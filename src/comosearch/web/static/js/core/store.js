// All that the page knows. Views read it, and are drawn anew whenever it changes.
//
// No view keeps an answer. Each asks for what it shows every time that it is drawn, and an answer
// from before the index last changed is fetched again. That is the one way of refreshing.

import { get, post, withQuery } from "./api.js";

const POLL_MS = 1000;
const RETRY_MS = 5000;
const KEPT_ANSWERS = 150;
const AT_ONCE = 2; // For each route, so that pages which scroll past are never fetched.
const REST_PER_WORK = 3; // While the server indexes, a slow search is not repeated back to back.
const TOAST_MS = 8000;

/** What is forgotten on going to another view. */
export const passing = () => ({
  menu: "",
  /** @type {Box | null} The part of the query that is being chosen. */
  box: null,
  isBoxingByTouch: false,
  /** @type {Record<string, boolean>} Whether each keyword's regions are shown. */
  regions: {},
  /** The question that awaits a yes or a no. */
  question: "",
});

export const state = {
  /** @type {Status | null} */
  status: null,
  /** @type {Failure | null} Why there is no newer status. */
  failure: null,
  /** Grows whenever earlier answers may be out of date. */
  epoch: 0,
  /** @type {Toast | null} */
  toast: null,
  /** @type {Map<string, File>} They live in this tab's memory and nowhere else. */
  uploads: new Map(),
  isDropping: false,
  isChanging: false,
  /** The place of the first item on the screen. */
  top: 0,
  showsDetails: matchMedia("(min-width: 701px) and (min-height: 640px)").matches,
  showsBoth: true,
  showsDifferences: true,
  /** In a review, whether one file lies over the other, and which shows. */
  flip: /** @type {"" | "keeper" | "other"} */ (""),
  cleansCopies: false,
  ...passing(),
};

/** @type {Map<string, Answer<any> & {stamp?: string, lane: string | null, due: number, rest: number}>} */
const answers = new Map(); // The most recently asked for last.
let draw = () => {};
let isDrawDue = false;

export function update(/** @type {Partial<typeof state>} */ change = {}) {
  Object.assign(state, change);
  if (isDrawDue) return;
  isDrawDue = true;
  queueMicrotask(() => {
    isDrawDue = false;
    draw();
  });
}

/**
 * The latest answer to the question that `key` names, which starts with its route.
 * @template Data
 * @param {string} key
 * @param {() => Promise<Data>} load
 * @param {{need?: unknown, lasts?: boolean, isInterim?: (data: Data) => boolean}} options With
 *   another `need` it is asked again, as an interim answer soon is. One that `lasts` does not
 *   depend on the index.
 * @returns {Answer<Data>}
 */
export function ask(key, load, { need = "", lasts = false, isInterim } = {}) {
  const answer = answers.get(key) ?? { isFresh: false, lane: null, due: Infinity, rest: 0 };
  answers.delete(key);
  answers.set(key, answer);
  if (answers.size > KEPT_ANSWERS) answers.delete([...answers.keys()][0]);
  const [now, lane] = [performance.now(), key.split(/[/? ]/)[0]];
  const stamp = `${need} ${lasts && !answer.error ? "" : state.epoch}`;
  const isResting = state.status?.activity && answer.stamp?.startsWith(`${need} `);
  answer.isFresh = answer.stamp === stamp;
  const isDue = answer.isFresh ? now > answer.due : !(isResting && now < answer.rest);
  if (!isDue || answer.lane) return answer;
  if ([...answers.values()].filter((other) => other.lane === lane).length >= AT_ONCE) return answer;

  answer.lane = lane;
  load()
    .then(
      (data) => ({
        data,
        error: undefined,
        due: isInterim?.(data) ? performance.now() + POLL_MS / 2 : Infinity,
      }),
      (error) => {
        const isPassing = error.status === 0 || error.status >= 500;
        const due = isPassing ? performance.now() + RETRY_MS : Infinity;
        return { data: error.status === 0 ? answer.data : undefined, error, due };
      },
    )
    .then((outcome) => {
      const end = performance.now();
      Object.assign(answer, outcome, {
        stamp,
        lane: null,
        rest: end + REST_PER_WORK * (end - now),
      });
      update();
    });
  return answer;
}

/** @type {(path: string, query?: Query) => Answer<any>} */
export const read = (path, query) => ask(withQuery(path, query), () => get(path, query));

/** Take every answer to be out of date. */
export function refresh() {
  for (const answer of answers.values()) answer.rest = 0;
  return poll(true);
}

/**
 * Ask the server for a change, one at a time. It gives null if that fails, and says why.
 * @type {(path: string, body?: object) => Promise<any>}
 */
export async function change(path, body) {
  if (state.isChanging) return null;
  update({ isChanging: true, question: "" });
  const outcome = await post(path, body).catch(complain);
  await refresh();
  update({ isChanging: false });
  return outcome;
}

export function say(/** @type {Toast} */ toast) {
  update({ toast });
  setTimeout(() => state.toast === toast && update({ toast: null }), TOAST_MS);
}

export function complain(/** @type {{message: string}} */ { message }) {
  say({ text: message, isTrouble: true });
  return null;
}

let latestPoll = 0;
let isInDoubt = false;

/** The disk may have changed without the index: refresh at the next poll. */
export function doubt() {
  isInDoubt = true;
}

async function poll(isForced = false) {
  const number = ++latestPoll;
  const outcome = await get("status").then(
    (status) => ({ status, failure: null }),
    (failure) => ({ status: state.status, failure }),
  );
  const isBack = state.failure && !outcome.failure;
  const hasChanged = isForced || isBack || outcome.status?.version !== state.status?.version;
  update({ epoch: state.epoch + Number(hasChanged), ...(number === latestPoll && outcome) });
}

export async function start(/** @type {() => void} */ drawPage) {
  draw = drawPage;
  document.addEventListener("visibilitychange", () => document.hidden || poll());
  addEventListener("focus", doubt);
  update();
  for (;;) {
    if (!document.hidden || !state.status) {
      const isForced = isInDoubt;
      isInDoubt = false;
      await poll(isForced);
    }
    await new Promise((resume) => setTimeout(resume, POLL_MS));
  }
}
