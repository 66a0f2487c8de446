// The agent's JSON API. Answers are kept until `forget`, so that drawing a page again costs it nothing.

import { withQuery } from "./dom.js";

const PATIENCE_MS = 150_000;
const answers = new Map();

export const url = (path, params) => withQuery(`api${path}`, params);
export const forget = () => answers.clear();

export function get(path, params) {
  const target = url(path, params);
  if (!answers.has(target)) answers.set(target, call(target));
  return answers.get(target);
}

export const post = (path, body) =>
  call(url(path), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

async function call(target, options) {
  const answer = await fetch(target, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    throw new Error("the agent does not answer");
  });
  if (answer.status === 401) location.reload(); // which shows the login
  if (answer.ok) return answer.json();
  const { error } = await answer.json().catch(() => ({ error: `the agent answered ${answer.status}` }));
  throw Object.assign(new Error(error), { status: answer.status });
}
