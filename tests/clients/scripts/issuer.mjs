// An OIDC issuer. POST /sign signs its body: {alg, claims, isForged}.
import { createHmac, generateKeyPairSync, sign } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const [own, forger] = [0, 1].map(() => generateKeyPairSync("rsa", { modulusLength: 2048 }));
const encoded = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

function signed({ alg = "RS256", claims, isForged }) {
  const text = `${encoded({ alg, kid: "one" })}.${encoded(claims)}`;
  const signatures = {
    RS256: sign("sha256", Buffer.from(text), (isForged ? forger : own).privateKey),
    HS256: createHmac("sha256", own.publicKey.export({ type: "pkcs1", format: "der" })).update(text).digest(),
    none: Buffer.of(),
  };
  return `${text}.${signatures[alg].toString("base64url")}`;
}

const server = createServer(async (asked, answer) => {
  const issuer = `http://${asked.headers.host}`;
  const pages = {
    "/.well-known/openid-configuration": { issuer, jwks_uri: `${issuer}/keys` },
    "/keys": { keys: [{ ...own.publicKey.export({ format: "jwk" }), kid: "one", use: "sig" }] },
  };
  answer.end(JSON.stringify(pages[asked.url] ?? signed(await json(asked))));
}).listen(0, "127.0.0.1", () => console.log(`127.0.0.1:${server.address().port}`));
