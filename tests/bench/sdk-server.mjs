// The official SDK's server, with one tool that reads a file.
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

const sessions = new Map();

async function open() {
  const server = new McpServer({ name: "peer", version: "1" });
  const read = async ({ path }) => ({ content: [{ type: "text", text: await readFile(path, "utf8") }] });
  server.registerTool("common-smart-read", { inputSchema: { path: z.string() } }, read);
  const onsessioninitialized = (id) => void sessions.set(id, transport);
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized });
  await server.connect(transport);
  return transport;
}

const listener = createServer(async (asked, answer) => {
  await (sessions.get(asked.headers["mcp-session-id"]) ?? (await open())).handleRequest(asked, answer);
}).listen(0, "127.0.0.1", () => console.log(`127.0.0.1:${listener.address().port}`));
