// Calls to the REST API.

import { token } from "./token.js";

export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** A path with those of the parameters that have a value. */
export function withQuery(/** @type {string} */ path, /** @type {Query} */ query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return given.length ? `${path}?${search}` : path;
}

/** @type {(path: string, options?: RequestInit) => Promise<Response>} */
export async function request(path, options = {}) {
  const headers = { ...options.headers, ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new ApiError(0, "The server is not answering. Check that `como serve` is running.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new ApiError(response.status, answer.detail ?? `The server answered ${response.status}.`);
}

/** @type {(path: string, query?: Query) => Promise<any>} */
export const get = async (path, query) => (await request(withQuery(path, query))).json();

/** @type {(path: string, content?: object) => Promise<any>} */
export async function post(path, content = {}) {
  const headers = { "content-type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(content) })).json();
}

/** @type {(path: string, file: File, query: Query) => Promise<any>} */
export async function upload(path, file, query) {
  const body = new FormData();
  body.append("image", file);
  return (await request(withQuery(path, query), { method: "POST", body })).json();
}

/** The address of a picture's pixels. They are those that were indexed, or none. */
export const pixelsOf = (/** @type {Picture} */ { id, digest, frame }, size = 0) =>
  withQuery(`images/${id}/${size ? "thumbnail" : "full"}`, {
    size: size || null,
    frame: frame || null,
    digest,
  });
