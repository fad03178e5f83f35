"""An MCP server that misbehaves on request. It holds the lock on the file `alive`, and so does its daemon."""
import fcntl, json, os, sys, time

lock = open("alive", "w")
fcntl.flock(lock, fcntl.LOCK_SH)
open("starts", "a").write("x")
if os.fork() == 0:
    os.setsid()
    for stream in range(3):
        os.close(stream)
    time.sleep(120)
    os._exit(0)
if "stuck" in sys.argv:
    time.sleep(120)
if "broken" in sys.argv:
    sys.exit("no database at " + os.environ["PLACE"])

ODD = {
    "$defs": {"node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}},
    "anyOf": [{"properties": {"tree": {"$ref": "#/$defs/node"}}}, {"properties": {"any thing": True}}],
    "properties": {"size": {"type": ["null", "integer"], "enum": [1, 2]}, "tags": {"type": "array"}, "path": {"type": "string"}},
}
TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ["hang", "die", "fail", "long", "env", "a.b", "A b", "x" * 90]]
TOOLS.append({"name": "echo", "inputSchema": ODD, "annotations": {"readOnlyHint": True}})

for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params", {})
    name = params.get("name")
    if "id" not in request:
        continue
    if request["method"] == "initialize":
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}
    elif request["method"] == "tools/list":
        result = {"tools": TOOLS}
    else:
        if name == "hang":
            time.sleep(120)
        if name == "die":
            os._exit(1)
        text = {"long": "y" * 10**6, "env": " ".join(os.environ)}.get(name, json.dumps([name, params.get("arguments")]))
        result = {"content": [{"type": "text", "text": text}], "isError": name == "fail"}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
