// Talking to the daemon. The token is no cookie, since every port of a host would get that.

const TOKEN = "notifyd-token";
const DEADLINE_MS = 12_000; // With the 20 s that a reply may take, it ends before the page stops waiting.
const SILENCE_MS = 40_000; // the daemon sends a heartbeat every 15 s

export const isPaired = () => localStorage.getItem(TOKEN) !== null;

class Unanswered extends Error {}

async function request(path, options) {
  const headers = isPaired() ? { Authorization: `Bearer ${localStorage.getItem(TOKEN)}` } : {};
  const response = await fetch(path, { headers, ...options }).catch(() => {
    throw new Unanswered("notifyd cannot be reached.");
  });
  if (response.status === 401 && path === "pair") throw new Error("That code is wrong, used or expired.");
  if (response.status === 401) {
    localStorage.removeItem(TOKEN);
    dispatchEvent(new Event("unpaired"));
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw error ? new Error(error) : new Unanswered(`Error ${response.status}`);
}

export async function call(path, body) {
  const sending = body && { method: "POST", body: JSON.stringify(body) };
  return (await request(path, { signal: AbortSignal.timeout(35_000), ...sending })).json();
}

let steadyOffset = 0; // This is what to add to our clock for the daemon's steady one.

export function setClock(steady) {
  steadyOffset = steady - Date.now();
}

// A decision or a reply carries a deadline, so that it cannot take effect after the page has given it up.
export async function callInTime(path, body) {
  try {
    return await call(path, { ...body, deadline: Date.now() + steadyOffset + DEADLINE_MS });
  } catch (error) {
    if (error.constructor === Error) throw error;
    throw new Error("notifyd did not answer, so it is unknown whether that arrived. Look before you send it again.");
  }
}

export async function pair(code) {
  const name = navigator.userAgent.match(/iPhone|iPad|Android|Macintosh|Windows|Linux(?!; Android)/)?.[0] ?? "A browser";
  localStorage.setItem(TOKEN, (await call("pair", { code, name })).token);
}

let listening;

// EventSource cannot send a token, so the stream is read by hand. Calling this again starts afresh.
export async function listen(onChange, onLoss) {
  listening?.abort();
  const ours = (listening = new AbortController());
  while (isPaired() && !ours.signal.aborted) {
    const attempt = new AbortController();
    let watchdog = setTimeout(() => attempt.abort(), SILENCE_MS);
    ours.signal.onabort = () => attempt.abort();
    try {
      const reader = (await request("events?all=1", { signal: attempt.signal })).body.getReader();
      while (!(await reader.read()).done) {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => attempt.abort(), SILENCE_MS);
        onChange();
      }
    } catch {
      // Any failure is a lost connection.
    }
    clearTimeout(watchdog);
    if (!ours.signal.aborted) onLoss();
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}
