import js from "@eslint/js"
import globals from "globals"

export default [
  js.configs.recommended,
  { ignores: ["live.mjs"], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["live.mjs"], languageOptions: { globals: globals.browser } },
]
