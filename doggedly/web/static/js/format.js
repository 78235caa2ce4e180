// Numbers, times and statuses in words.

import { h } from "./dom.js";

export const ASLEEP = "The local stack is down, so open runs stand still. `doggedly up` lets them carry on.";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 5 });

export const short = (number) => compact.format(number);
export const figure = (number) => precise.format(number);
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const words = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const clock = (at) => new Date(at).toLocaleTimeString("en-GB");
export const day = (at) => new Date(at).toLocaleDateString("en-GB", { day: "numeric", month: "short" });
export const moment = (at) => (day(at) === day(Date.now()) ? clock(at) : `${day(at)} ${clock(at).slice(0, 5)}`);
export const usd = (amount) => `$${amount > 0 && amount < 0.01 ? amount.toPrecision(2) : amount.toFixed(2)}`;
export const seconds = (from, to) => ((to ? new Date(to) : Date.now()) - new Date(from)) / 1000;
export const runLink = (run, query) =>
  `#/runs/${encodeURIComponent(run)}${query ? `?${new URLSearchParams(query)}` : ""}`;

export function cost(usage) {
  if (usage.usd === null || (usage.unpriced_calls && !usage.usd)) return "unknown";
  return (usage.unpriced_calls ? "≥ " : "") + usd(usage.usd);
}

export function duration(total) {
  const whole = Math.max(0, Math.round(total));
  const [days, hours, minutes] = [whole / 86400, (whole / 3600) % 24, (whole / 60) % 60].map(Math.floor);
  const two = (number) => String(number).padStart(2, "0");
  if (days) return `${days}d ${hours}h`;
  if (hours) return `${hours}h ${two(minutes)}m`;
  return minutes ? `${minutes}m ${two(whole % 60)}s` : `${whole}s`;
}

/** The time between two moments. With no end, it keeps counting. */
export const elapsed = (from, to) => h("time", { "data-since": to ? null : from }, duration(seconds(from, to)));

export function tick() {
  for (const time of document.querySelectorAll("[data-since]"))
    time.textContent = duration(seconds(time.dataset.since));
}

export function statusPill(run, badge, asks) {
  if (run.pausing) return h("span.pill.paused", "Pausing");
  if (asks && run.status === "running") return h("span.pill.waiting", { title: "Other work goes on" }, "Needs you");
  const name = run.status === "succeeded" ? (run.verified ? "verified" : "unverified") : run.status;
  return h("span.pill", { class: name }, capital(badge.replace(/^waiting/, "needs you")));
}

export const meter = (part, tone = "") =>
  h("span.meter", { class: tone }, h("i", { style: { width: `${Math.min(100, 100 * part)}%` } }));

export const runTone = (run) => ({ succeeded: run.verified ? "good" : "warn", failed: "bad" })[run.status] ?? "plain";

export const tally = ({ added = 0, removed = 0 }) =>
  h("span.tally.mono", h("span.good", `+${added}`), " ", h("span.bad", `−${removed}`));
