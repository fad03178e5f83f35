"use strict"
/* global __dirname */
const fs = require("node:fs")
const path = require("node:path")

const PACKAGE = `higpertext-${process.platform}-${process.arch}`

/** @returns {string | undefined} The binary, if its package is installed. */
function findBinary() {
  try {
    return require.resolve(`${PACKAGE}/bin/${process.platform === "win32" ? "htx.exe" : "htx"}`)
  } catch {
    return undefined
  }
}

/**
 * Turns the shim into a link to the binary: Node would take longer to start than a hook takes to answer.
 * Only for a package manager that links to the shim. One that wraps it would hand the binary to Node.
 * @param {string} binary
 */
function replaceShim(binary) {
  const folder = path.join(__dirname, "bin")
  const draft = path.join(folder, `htx.${process.pid}`)
  try {
    fs.symlinkSync(path.relative(folder, binary), draft)
    fs.renameSync(draft, path.join(folder, "htx"))
  } catch {
    // The folder is read-only, and the shim still works.
  }
}

module.exports = { PACKAGE, findBinary, replaceShim }
