// Start-up, and keeping the page in step with the daemon.

import { call, isPaired, listen, pair, setClock } from "./api.js";
import { openCard, showCards } from "./cards.js";
import { $, reporting, say } from "./dom.js";
import { showSessions, showStream } from "./lists.js";
import { setUpPush } from "./push.js";

let overview;
let queued = null;
let running = Promise.resolve();

function showConnection(isLive) {
  $("connection").textContent = !isPaired() ? "" : isLive ? "● Live" : "Disconnected";
  $("connection").className = isLive ? "" : "lost";
}

async function load() {
  queued = null;
  overview = await call("api/overview");
  setClock(overview.steady);
  await showCards(overview);
  showSessions(overview);
  showStream(overview);
  $("away").setAttribute("aria-pressed", overview.away);
  $("mute").setAttribute("aria-pressed", overview.muted);
  const blocked = overview.sessions.filter((each) => ["!", "?"].includes(each.marker)).length;
  document.title = blocked ? `(${blocked}) notifyd` : "notifyd";
  showConnection(true);
}

// One load at a time, and at most one waiting behind it.
const refresh = () => (queued ??= running = running.then(load).catch(() => showConnection(false)));

function show() {
  $("pairing").hidden = isPaired();
  $("away").hidden = document.querySelector("main").hidden = !isPaired();
  if (isPaired()) listen(refresh, () => showConnection(false));
  else showConnection(false);
}

async function followLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
  if (link.has("pair")) await pairWith(link.get("pair"));
  if (/^\d+$/.test(link.get("row")) && isPaired()) {
    openCard(Number(link.get("row")));
    await refresh();
    $(`row-${link.get("row")}`)?.focus();
  }
}

async function pairWith(code) {
  await pair(code);
  show();
  await setUpPush();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
}

setTheme(localStorage.getItem("theme") ?? (matchMedia("(prefers-color-scheme: light)").matches ? "light" : "dark"));
$("theme").onclick = () => {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  setTheme(localStorage.getItem("theme"));
};
$("pairing").onsubmit = reporting(() => pairWith($("code").value));
$("away").onclick = reporting(() => call("api/away", { on: !overview.away }));
for (const action of ["stop", "skip", "mute"]) $(action).onclick = reporting(() => call(`controls/${action}`, {}));
$("composer").onsubmit = reporting(async () => {
  await call("notify/operator", { message: $("message").value, to: $("to").value });
  $("message").value = "";
  say("Sent.");
});
$("source").onchange = $("search").oninput = () => overview && showStream(overview);

addEventListener("hashchange", reporting(followLink));
addEventListener("unpaired", show);
addEventListener("online", show);
document.addEventListener("visibilitychange", () => document.hidden || show()); // a sleeping phone's stream is dead
show();
reporting(followLink)();
if (isPaired()) reporting(setUpPush)();
