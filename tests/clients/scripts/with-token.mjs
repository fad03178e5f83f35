// Passes requests on with a token, which the conformance suite cannot send. Arguments: the server's origin and the token.
import { createServer, request } from "node:http";

const server = createServer((asked, answer) => {
  const headers = { ...asked.headers, authorization: `Bearer ${process.argv[3]}` };
  const onward = request(process.argv[2] + asked.url, { method: asked.method, headers }, (given) => {
    answer.writeHead(given.statusCode, given.headers).flushHeaders();
    given.pipe(answer);
  });
  answer.on("close", () => onward.destroy());
  asked.pipe(onward.on("error", () => answer.destroy()));
}).listen(0, "127.0.0.1", () => console.log(`127.0.0.1:${server.address().port}`));
