// The sessions and the stream.

import { call } from "./api.js";
import { $, el, marker, reporting, span } from "./dom.js";

// Rebuilding a list that has not changed would take the focus, or a tap, from under the user.
function redraw(list, empty, items, draw) {
  const key = JSON.stringify(items);
  if (list.drawnFor === key) return;
  const focused = list.contains(document.activeElement) && document.activeElement.id;
  list.drawnFor = key;
  list.replaceChildren(...items.map(draw));
  empty.hidden = items.length > 0;
  if (focused) $(focused)?.focus();
}

export function showSessions({ sessions, now }) {
  const items = sessions.map((each) => ({ ...each, since: now - each.since < 6e4 ? "now" : span(now - each.since) }));
  redraw($("sessions"), $("no-sessions"), items, (session) => {
    const snooze = reporting(() => call("api/snooze", { session: session.id, secs: session.snoozed ? 0 : 1800 }));
    const name = session.row ? el("a", { href: `#row=${session.row}`, id: `session-${session.id}` }, session.project) : session.project;
    const label = { id: `snooze-${session.id}`, "aria-pressed": session.snoozed, "aria-label": `Snooze ${session.project} for 30 minutes` };
    return el(
      "li",
      { "data-marker": session.marker },
      el(
        "div",
        {},
        el("strong", {}, marker(session.marker), name),
        el("span", { class: "meta" }, `${session.agent} · ${session.state} · ${session.stale ? "stale" : session.since}`),
        el("p", { class: "clipped" }, session.summary),
      ),
      el("button", { ...label, onclick: snooze }, "Snooze"),
    );
  });
}

export function showStream({ stream }) {
  const words = $("search").value.toLowerCase().split(/\s+/);
  const fits = (record) =>
    ["", record.source].includes($("source").value) &&
    words.every((word) => `${record.header} ${record.message}`.toLowerCase().includes(word));
  redraw($("stream"), $("no-records"), stream.filter(fits), (record) => {
    const time = new Date(record.timestamp).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
    const link = /^https?:\/\//i.test(record.url ?? "") && el("a", { href: record.url, rel: "noreferrer", target: "_blank" }, record.url);
    return el("li", {}, el("div", {}, el("span", { class: "meta" }, `${time} · ${record.header}`), el("p", {}, record.message), link));
  });
}
