// Word from the agent as things happen, and whether it can be heard at all.

import { url } from "./api.js";

const SILENCE_MS = 8000; // the agent speaks at least every 3 s
const RETRY_MS = 1500;

/** Says a topic's name for each event, "refresh" for a change made here, and "link" when that changes. */
export const listeners = new Set();
export const scans = new Map(); // each tool's latest progress report
export const link = { isUp: null, heardAt: null };

const tell = (topic) => listeners.forEach((listener) => listener(topic));
export const refresh = () => tell("refresh");

let source, timer;

function expect(then, milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(then, milliseconds);
}

function setLink(isUp) {
  if (isUp) link.heardAt = new Date();
  if (link.isUp === isUp) return;
  link.isUp = isUp;
  tell("link");
}

function lose() {
  source.close();
  setLink(false);
  expect(connect, RETRY_MS);
}

export function connect() {
  source?.close();
  clearTimeout(timer);
  if (document.hidden) return; // a browser has only six connections for all its tabs
  source = new EventSource(url("/events"));
  source.onerror = lose;
  source.onopen = () => {
    setLink(true);
    refresh();
  };
  source.onmessage = ({ data }) => {
    const { topic, tool, scan } = JSON.parse(data);
    if (scan) scans.set(tool, scan);
    setLink(true);
    expect(lose, SILENCE_MS);
    tell(topic);
  };
  expect(lose, SILENCE_MS);
}

document.addEventListener("visibilitychange", connect);
