// An agent's questions as a form. Each says below it what would be sent.

/** @import { Subject } from "../drafts.js" */
/** @import { Question, Row } from "../types.js" */

import { h } from "../dom.js";
import { draft, setDraft } from "../drafts.js";
import { subjectOf } from "./parts.js";

/**
 * @param {Row} row
 * @param {number} at
 */
const draftName = (row, at) => `answer-${row.id}-${at}`;

/** @param {string} name */
const ticked = (name) => draft(`${name}-ticked`).split(" ").filter(Boolean).map(Number);

/**
 * @param {Question} question
 * @param {string} name
 */
function answerTo({ options, multiple }, name) {
  const labels = options.filter((_, at) => ticked(name).includes(at)).map((each) => each.label);
  const own = draft(name).trim();
  return multiple ? [...labels, own].filter(Boolean).join(", ") : (labels[0] ?? own);
}

/** @param {Row} row */
export const answers = (row) => (row.questions ?? []).map((question, at) => answerTo(question, draftName(row, at)));

/** @param {Row} row */
export const ownWords = (row) => (row.questions ?? []).map((_, at) => draft(draftName(row, at)).trim()).filter(Boolean).join("; ");

/**
 * @param {Question} question
 * @param {string} name
 * @param {Subject} subject
 */
function form(question, name, subject) {
  const { text, options, multiple } = question;
  const tick = (/** @type {number[]} */ chosen) => setDraft(`${name}-ticked`, chosen.join(" "));
  const rows = options.map(({ label, description }, at) => {
    const checked = ticked(name).includes(at);
    const others = multiple ? ticked(name).filter((each) => each !== at) : [];
    const onchange = () => tick(checked ? others : [...others, at]);
    const box = h("input", { type: multiple ? "checkbox" : "radio", name, checked, onchange });
    return h("label", { class: "option" }, box, h("span", {}, label, h("span", { class: "meta" }, description)));
  });
  const oninput = (/** @type {{target: HTMLInputElement}} */ event) => {
    setDraft(name, event.target.value, subject);
    if (!multiple) tick([]);
  };
  const isOverruled = !multiple && ticked(name).length > 0;
  const ownLabel = !options.length ? "Your answer" : multiple ? "And your own words" : "Or your own words";
  return h(
    "fieldset",
    { key: name },
    h("legend", {}, text),
    rows,
    h("label", { key: "own" }, ownLabel, h("input", { value: draft(name), oninput, "data-unused": isOverruled })),
    options.length > 0 && h("p", { class: "sends" }, `Sends: ${answerTo(question, name) || "nothing yet"}`),
  );
}

/** @param {Row} row */
export const questionForms = (row) => (row.questions ?? []).map((question, at) => form(question, draftName(row, at), subjectOf(row)));
