// Calls to the REST API.

import { token } from "./token.js";

export class ApiError extends Error {
  /** A `status` of 0 means that no answer came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The parameters that have a value, as a query string. */
export function queryString(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function request(path, parameters = {}, options = {}) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/${path}${queryString(parameters)}`, {
    headers,
    ...options,
  }).catch(() => {
    throw new ApiError(0, "The server is not answering. Check that `como serve` is running.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new ApiError(response.status, answer.detail ?? `The server answered ${response.status}.`);
}

export const get = async (path, parameters) => (await request(path, parameters)).json();

export async function post(path, file, parameters) {
  const body = new FormData();
  body.append("image", file);
  return (await request(path, parameters, { method: "POST", body })).json();
}
