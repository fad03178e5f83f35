"use strict"
const { findBinary, replaceShim } = require("./native.cjs")

const binary = findBinary()
const isLinked = process.platform !== "win32" && process.env.npm_config_user_agent?.startsWith("npm/")
if (binary && isLinked) replaceShim(binary)
