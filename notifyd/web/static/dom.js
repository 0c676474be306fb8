// Building elements. Text only ever becomes text nodes, so nothing from an agent is read as markup.

export const $ = (id) => document.getElementById(id);

export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const marker = (mark) => mark && el("span", { class: "marker" }, `[${mark}] `);

export function span(ms) {
  const [size, unit] = [[864e5, "d"], [36e5, "h"], [6e4, "m"]].find(([least]) => ms >= least) ?? [1000, "s"];
  return `${Math.max(Math.floor(ms / size), 0)}${unit}`;
}

let noticeTimer;

export function say(text) {
  Object.assign($("notice"), { textContent: text, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), 6000);
}

// A handler whose failure is shown to the user.
export const reporting = (handle) => async (event) => {
  event?.preventDefault();
  try {
    await handle(event);
  } catch (error) {
    say(error.message);
  }
};
