// The official client signs in, calls a tool, and calls again once its token has expired. Arguments: the URL and the owner's secret.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [url, secret] = [new URL(process.argv[2]), process.argv[3]];
const redirectUrl = "http://127.0.0.1:9/back";
const kept = { tokens: [] };
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "SDK", redirect_uris: [redirectUrl], token_endpoint_auth_method: "client_secret_basic" },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens.at(-1),
  saveTokens: (tokens) => void kept.tokens.push(tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  redirectToAuthorization: (page) => void (kept.page = page),
};
const transport = () => new StreamableHTTPClientTransport(url, { authProvider });
const client = new Client({ name: "sdk", version: "1" }, { capabilities: { elicitation: { form: {} } } });
client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { confirm: true } }));

const first = transport();
await assert.rejects(new Client({ name: "sdk", version: "1" }).connect(first), UnauthorizedError);
assert.match(await (await fetch(kept.page)).text(), /Let “SDK” use/);
const answers = { project: "my project", profile: "analyst", secret, decision: "allow" };
const body = new URLSearchParams({ ...Object.fromEntries(kept.page.searchParams), ...answers });
const sent = await fetch(new URL("/authorize", url), { method: "POST", body, headers: { origin: url.origin }, redirect: "manual" });
await first.finishAuth(new URL(sent.headers.get("location")).searchParams.get("code"));

await client.connect(transport());
const call = async (name) => console.log((await client.callTool({ name, arguments: { path: "note.txt" } })).content[0].text);
await call("common-smart-read");
await setTimeout(kept.tokens[0].expires_in * 1000 + 100);
await call("file_delete");
assert.notEqual(kept.tokens.at(-1).refresh_token, kept.tokens[0].refresh_token);
await client.close();
