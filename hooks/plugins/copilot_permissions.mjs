// Copilot CLI's permission requests under the names that its hooks use, with all that a yes would cover.

/** @typedef {Record<string, unknown>} Fields */

// These widen what a yes means, and a dialog's own fields do not always repeat them.
const RISKS = [
  "requestSandboxBypass",
  "requestSandboxBypassReason",
  "requestSandboxPermissive",
  "sandboxPathGrant",
  "warning",
];
const BOOKKEEPING = ["kind", "toolCallId", "_permissionRequestSessionId"];

/**
 * @param {Fields} shown What Copilot's dialog asks.
 * @param {Fields} call The tool call that led to the dialog.
 * @returns {{tool: string, input: Fields}}
 */
export function permissionOf(shown, call) {
  const risks = Object.entries({ ...call, ...shown }).filter(([name, value]) => value && RISKS.includes(name));
  const { tool, input } = named(shown, call);
  return { tool, input: { ...input, ...Object.fromEntries(risks) } };
}

/** @param {Fields} shown @param {Fields} call */
function named(shown, call) {
  switch (shown.kind) {
    case "commands":
    case "shell":
      return { tool: "bash", input: { command: shown.fullCommandText } };
    case "write":
      return { tool: "edit", input: { file_path: shown.fileName, diff: shown.diff, ...otherFiles(shown) } };
    case "mcp":
      return { tool: `${shown.serverName}/${shown.toolName}`, input: asFields(shown.args) };
    case "path":
      // Copilot may ask nothing more once the path is allowed, so the yes covers the command or the change too.
      return { tool: "path", input: { ...ownFields(shown), command: call.fullCommandText, diff: call.diff } };
    default:
      return { tool: String(shown.kind), input: ownFields(shown) };
  }
}

/**
 * A link or a move makes an edit touch a file other than the one that it names.
 * @param {Fields} write
 */
function otherFiles({ fileName, resolvedPath, fileEdits }) {
  const sides = Array.isArray(fileEdits) ? fileEdits.flatMap((edit) => [edit.before?.path, edit.after?.path]) : [];
  const others = [...new Set([resolvedPath, ...sides])].filter((path) => path && path !== fileName);
  return others.length ? { other_files: others } : {};
}

/** @param {Fields} fields */
function ownFields(fields) {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => !BOOKKEEPING.includes(name)));
}

/** @param {unknown} args */
function asFields(args) {
  return typeof args === "object" && !Array.isArray(args) ? { ...args } : { arguments: args };
}
