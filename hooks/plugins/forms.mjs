// A form in MCP's elicitation schema as questions, and their answers as the form's content.

const SEPARATOR = ", ";

/**
 * @typedef {{const: string, title?: string}} Titled
 * @typedef {{enum?: string[], enumNames?: string[], oneOf?: Titled[], anyOf?: Titled[]}} Choices
 * @typedef {Choices & {type?: string, title?: string, description?: string, items?: Choices}} Field
 * @typedef {Record<string, Field>} Fields
 * @typedef {{label: string, value: string | boolean}} Option
 */

/**
 * @param {string} message
 * @param {Fields} fields
 * @returns {import("./daemon.mjs").Question[]}
 */
export function questionsOf(message, fields) {
  const entries = Object.entries(fields);
  return entries.map(([name, field]) => ({
    text: (entries.length === 1 && message) || [field.title || name, field.description].filter(Boolean).join(": "),
    options: optionsOf(field).map(({ label }) => ({ label, description: "" })),
    multiple: field.type === "array",
  }));
}

/**
 * Throws if an answer does not fit its field.
 * @param {Fields} fields
 * @param {string[]} answers
 * @param {boolean} takesOwnWords Whether a field with options also takes other text.
 */
export function contentOf(fields, answers, takesOwnWords) {
  const entries = Object.entries(fields);
  if (answers.length !== entries.length) {
    throw new Error(`The form needs one answer for each of its fields, and it has ${entries.length}.`);
  }
  return Object.fromEntries(
    entries.map(([name, field], index) => [name, valueOf(field.title || name, field, answers[index], takesOwnWords)]),
  );
}

/** @param {Field} field @returns {Option[]} */
function optionsOf(field) {
  if (field.type === "boolean") {
    return [
      { label: "Yes", value: true },
      { label: "No", value: false },
    ];
  }
  const choices = field.items ?? field;
  const titled = choices.oneOf ?? choices.anyOf;
  if (titled) return titled.map((each) => ({ label: each.title || each.const, value: each.const }));
  return (choices.enum ?? []).map((value, index) => ({ label: choices.enumNames?.[index] || String(value), value }));
}

/**
 * @param {string} title
 * @param {Field} field
 * @param {string} answer
 * @param {boolean} takesOwnWords
 */
function valueOf(title, field, answer, takesOwnWords) {
  const options = optionsOf(field);
  /** @param {string} text */
  const choose = (text) => {
    const option =
      options.find(({ label }) => label === text) ??
      options.find(({ label }) => label.toLowerCase() === text.toLowerCase());
    if (option) return option.value;
    if (!options.length || (takesOwnWords && field.type !== "boolean")) return text;
    throw new Error(`"${title}" takes only these answers: ${options.map(({ label }) => label).join(SEPARATOR)}.`);
  };
  if (field.type === "array") return split(answer, options).map((part) => String(choose(part)));
  if (field.type !== "number" && field.type !== "integer") return choose(answer);
  const number = answer.trim() ? Number(answer) : NaN;
  if (field.type === "integer" ? Number.isSafeInteger(number) : Number.isFinite(number)) return number;
  throw new Error(`"${title}" takes a ${field.type === "integer" ? "whole " : ""}number.`);
}

/**
 * A label may hold the separator itself, so the longest is taken first. What follows the labels is the user's own.
 * @param {string} answer
 * @param {Option[]} options
 */
function split(answer, options) {
  const labels = options.map(({ label }) => label).sort((a, b) => b.length - a.length);
  const parts = [];
  for (let rest = answer; rest; ) {
    const part = labels.find((label) => (rest + SEPARATOR).startsWith(label + SEPARATOR)) ?? rest;
    parts.push(part);
    rest = rest.slice(part.length + SEPARATOR.length);
  }
  return parts;
}
