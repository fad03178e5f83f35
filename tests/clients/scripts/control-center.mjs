// Uses the Control Center by the labels of one language's catalog, and checks the outcome with the command line.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import axe from "axe-core";
import { chromium } from "playwright-core";

const [job, locale, link, catalog, pictures] = process.argv.slice(2);
const t = Object.fromEntries(readFileSync(catalog, "utf8").split("\n").map((line) => line.split(" = ")));
const htx = (...words) => spawnSync("htx", words, { encoding: "utf8" }).stdout;
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage({ locale, viewport: { width: 1200, height: 760 } });
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
page.on("request", (request) => request.url().startsWith(new URL(link).origin) || faults.push(request.url()));

const see = (text, within = "main") => page.locator(within).getByText(text).first().waitFor();
const press = (key, within = "main") => page.locator(within).getByRole("button", { name: t[key], exact: true }).first().click();
const open = (name) => page.getByRole("navigation").getByRole("link", { name: t[`page-${name}`], exact: true }).click();
const apply = () => press("apply").then(() => see(t["done-apply"]));

async function inspect(name) {
  await page.waitForLoadState();
  assert.equal(await page.locator("html").getAttribute("lang"), locale);
  await page.evaluate(axe.source);
  for (const [colorScheme, width] of [["dark", 400], ["light", 1200]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 760 });
    const { violations } = await page.evaluate("axe.run({ preload: false })");
    const serious = violations.filter((found) => ["serious", "critical"].includes(found.impact));
    faults.push(...serious.map((found) => `${name}, ${colorScheme}: ${found.id} at ${found.nodes[0].html}`));
    if (await page.evaluate("document.documentElement.scrollWidth > innerWidth")) faults.push(`${name} is too wide for ${width}`);
    await page.evaluate("scrollTo(0, 0)");
    await page.screenshot({ path: `${pictures}/${name}-${colorScheme}.png`, fullPage: true, caret: "initial" });
  }
}

async function type(field, text) {
  await page.locator(field).fill(text);
  await page.keyboard.press("Enter");
}

const jobs = {
  async service() {
    await press("install");
    await see(t["service-running"]);
    await inspect("service");
    const first = htx("service", "status");
    await press("restart");
    await see(t["service-running"]);
    assert.notEqual(htx("service", "status"), first);
    await press("stop");
    await see(t["service-stopped"]);
    await press("revoke");
    assert.match(htx("token", "list"), /no token/);
    await press("refuse");
    assert.match(htx("approve"), /No call waits/);
    htx("task", "agent_workspace_cleanup", "--task-id", "t1", "--force");
    await page.mouse.move(0, 0);
    await press("approve");
    await see(t["done-approve"]);
  },
  async tasks() {
    await inspect("tasks");
    await see("<b>whole</b>");
    await page.getByRole("link", { name: "a sixth" }).click();
    await see("/ 6", ".diff .added");
    await see(t["result-passed"]);
    await inspect("task");
    await press("cleanup");
    await see(t.problem);
    await inspect("problem");
    htx("agent", "merge", "t1");
    await page.goBack();
    await press("cleanup");
    await see(t["done-cleanup"]);
    assert.doesNotMatch(htx("agent", "list"), /sixth/);
  },
  async permissions() {
    await type("#deny [name=item]:visible", "payroll/**");
    await see("payroll/**", ".diff .added");
    await inspect("review");
    await apply();
    await type("#try", "payroll/june.csv");
    await see(t["verdict-deny"], "#verdicts");
    assert.match(htx("explain", "payroll/june.csv"), /read: deny/);
    await page.locator("footer summary").click();
    await inspect("permissions");
    await press("restore-before");
    await apply();
    assert.equal(await page.locator("#deny").getByText("payroll").count(), 0);
    await page.locator("footer a").click();
    await inspect("edit");
  },
  async execution() {
    await type("#programs [name=item]:visible", "sort");
    await apply();
    await see("/usr/bin/sort");
    await see(t["program-untrusted"]);
    await see("tests/test_tax.sh", "#checks");
    await inspect("execution");
  },
  async policy() {
    await page.locator("#chosen").selectOption("developer");
    await press("switch");
    await apply();
    await page.locator("[name=prefix]").fill("make deploy");
    await type("[name=reason]", "CI deploys.");
    await apply();
    await type("[name=try]", "cd src && make deploy");
    await see("CI deploys.", "#verdicts");
    await see(t["support-enforced"], "#assistants");
    await inspect("policy");
    await press("trust");
    await see(t["no-trust"]);
    assert.match(htx("trust"), /Nothing awaits/);
    rmSync(".mcp.json");
    await open("diagnostics");
    await see("htx render", "#findings");
    await open("policy");
    await press("preview-render");
    await see(".mcp.json");
    await apply();
    await see(t["up-to-date"]);
  },
  async diagnostics() {
    page.setDefaultTimeout(150_000);
    await press("run-check");
    await see(`${t["probe-read"]}: ${t.blocked}`);
    await see(t["trial-unverified"]);
    await inspect("diagnostics");
    page.setDefaultTimeout(30_000);
  },
  async audit() {
    await inspect("audit");
    await page.locator("[name=outcome]").selectOption("refused");
    await press("filter");
    await page.waitForURL(/refused/);
    assert.equal(await page.locator("#records summary .badge:not(.refused)").count(), 0);
    htx("task", "common.smart-read", "--path", ".env.production");
    await page.locator("#records summary", { hasText: ".env.production" }).click();
    await see(t.rule, "#records details[open]");
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: t.export }).click()]);
    assert.match(readFileSync(await download.path(), "utf8"), /refused.*\.env\.production/);
  },
};

try {
  await page.goto(link);
  for (const [name, work] of Object.entries(jobs)) {
    await open(name);
    await page.getByRole("heading", { level: 1, name: t[`page-${name}`] }).waitFor();
    await (job === "full" ? work() : inspect(name));
  }
  await page.getByRole("link", { name: t["other-language"] }).click();
  await page.getByRole("navigation").getByRole("link").first().click();
  await page.locator(`html:not([lang=${locale}])`).waitFor();
} catch (error) {
  faults.push(error.stack, await page.locator("body").innerText());
}
await browser.close();
assert.deepEqual(faults, []);
console.log("finished");
