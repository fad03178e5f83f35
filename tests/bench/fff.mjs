// Answers each line of JSON, [pattern, is a regex], with fff's milliseconds for it.
import { createRequire } from "node:module";
import process from "node:process";
import { createInterface } from "node:readline";

const { FileFinder } = createRequire(`${process.argv[2]}/`)("@ff-labs/fff-node");
const finder = FileFinder.create({ basePath: process.cwd() }).value;
await finder.waitForIndexReady(120_000);
for await (const line of createInterface({ input: process.stdin })) {
  const [pattern, isRegex] = JSON.parse(line);
  const started = process.hrtime.bigint();
  finder.grep(pattern, { mode: isRegex ? "regex" : "plain", smartCase: false, pageSize: 1_000 });
  process.stdout.write(`${Number(process.hrtime.bigint() - started) / 1e6}\n`);
}
finder.destroy();
