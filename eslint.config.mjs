import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["*", "!hooks", "hooks/*", "!hooks/plugins"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.nodeBuiltin },
    // An agent may use a plugin's stdout as its channel.
    rules: { eqeqeq: "error", "no-console": "error", "prefer-const": "error" },
  },
];
