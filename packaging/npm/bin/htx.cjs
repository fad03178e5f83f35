#!/usr/bin/env node
"use strict"
const { spawn } = require("node:child_process")
const fs = require("node:fs")
const os = require("node:os")
const { PACKAGE, findBinary, replaceShim } = require("../native.cjs")

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`)
  process.exit(1)
}

const binary =
  findBinary() ??
  fail(`The package ${PACKAGE} is missing. Install higpertext with its optional dependencies, or build it with cargo.`)

// Where install scripts are off, as they are by default from npm 12 on, the first run does their work.
if (fs.lstatSync(process.argv[1], { throwIfNoEntry: false })?.isSymbolicLink()) replaceShim(binary)

/** @type {NodeJS.Signals[]} */
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"]
for (const signal of SIGNALS) {
  // A Windows console tells the child itself, and `kill` there would end it at once.
  process.on(signal, () => process.platform === "win32" || child.kill(signal))
}

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" })
child.on("error", (error) => fail(`${binary} did not start: ${error.message}`))
child.on("exit", (status, signal) => {
  if (!signal) process.exit(status)
  process.removeAllListeners(signal)
  // Node ignores some signals, and then only the status can tell.
  process.exitCode = 128 + os.constants.signals[signal]
  process.kill(process.pid, signal)
})
