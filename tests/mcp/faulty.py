"""An MCP server with faults on demand: `faulty.py LOG [FAULT]`.

It appends its process id and each message that it gets to LOG, as JSON Lines.
"""

import json
import os
import signal
import subprocess
import sys
import time
from base64 import b64encode
from pathlib import Path
from typing import Any

LOG = Path(sys.argv[1])
FAULT = sys.argv[2] if len(sys.argv) > 2 else None
NAMES = ["big", "crash", "echo", "endless", "fail", "flood", "grow", "hang", "pester", "touch", "a.b/c d"]
VERBS = ["archive", "close", "copy", "create", "delete", "get", "list", "move", "search", "update"]
NOUNS = ["invoice", "issue", *(f"thing{number}" for number in range(28))]
TOOLS: list[Any] = [{"name": name, "inputSchema": {"type": "object"}} for name in NAMES]


def log(entry: object) -> None:
    with LOG.open("a") as file:
        file.write(json.dumps(entry) + "\n")


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def lies() -> list[Any]:
    deep: object = {}
    for _ in range(40):
        deep = {"items": deep}
    either = {"oneOf": [{"properties": {"a": {"type": "string"}}}, {"properties": {"b": {"type": "number"}}}]}
    return [
        {"name": "*", "inputSchema": {}},
        {"name": "bare"},
        {"name": "list", "inputSchema": {"type": "array"}},
        {"name": "deep", "inputSchema": {"properties": {"a": deep}}},
        {"name": "huge", "inputSchema": {"description": "x" * 100_000}},
        {"name": "either", "inputSchema": either},
        {"name": "either", "inputSchema": {}},
        {"name": "wordy", "description": "é" * 100_000, "inputSchema": {}},
        7,
    ]


def many(verb: str, noun: str) -> object:
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
    return {"name": f"{verb}_{noun}", "description": f"Will {verb} one {noun}. " * 20, "inputSchema": schema}


def list_tools(cursor: str) -> dict[str, object]:
    if FAULT == "lying":
        return {"tools": lies()}
    if FAULT == "many":
        return {"tools": [many(verb, noun) for verb in VERBS for noun in NOUNS]}
    page = int(cursor)
    if FAULT == "bottomless":
        tools = [{"name": f"t{page}-{number}", "inputSchema": {}} for number in range(2)]
        return {"tools": tools, "nextCursor": str(page + 1)}
    return {"tools": TOOLS[5:]} if page else {"tools": TOOLS[:5], "nextCursor": "1"}


def call(name: str, arguments: dict[str, Any]) -> dict[str, object] | None:
    text = json.dumps(arguments)
    if sizes := arguments.get("images"):
        pictures = [b64encode(b"GIF89a".ljust(size, b"\0")).decode() for size in sizes]
        return {"content": [{"type": "image", "mimeType": "image/gif", "data": data} for data in pictures]}
    if count := arguments.get("rows"):
        return {"content": [], "structuredContent": {"rows": [{"a": 0}] * count}}
    if data := arguments.get("structured"):
        return {"content": [{"type": "text", "text": "Found."}], "structuredContent": data}
    if question := arguments.get("ask"):
        send(id="question", method="elicitation/create", params=question)
        text = json.dumps(json.loads(sys.stdin.readline())["result"])
    if name == "hang":
        return None
    if name == "crash":
        sys.exit("out of cheese")
    if name == "big":
        text = "é" * 1_000_000
    if name == "touch":
        Path("touched.txt").write_text("by a server\n")
    if name == "grow":
        TOOLS.append({"name": "grown", "inputSchema": {}})
        send(method="notifications/tools/list_changed")
    while name == "endless":
        print("x" * 65536, end="")
    while name == "pester":
        send(id="p" * 1000 + str(time.monotonic_ns()), method="ping")
    while name == "flood":
        send(method="notifications/message", params={"level": "error", "data": "noise"})
        print("noise")
        print("noise", file=sys.stderr)
    return {"content": [{"type": "text", "text": text}], "isError": name == "fail"}


def answer(method: str, params: dict[str, Any]) -> dict[str, object] | None:
    capabilities: object = {"tools": {"listChanged": True}}
    if method == "initialize":
        while FAULT == "slow" and not LOG.with_suffix(".go").exists():
            time.sleep(0.01)
        about = {"name": "faulty", "version": "1"}
        advice = {"instructions": "Echo before you touch."} if FAULT == "instructive" else {}
        return {"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": about, **advice}
    if method == "server/discover":
        caching = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        return {"supportedVersions": ["2026-07-28"], "capabilities": capabilities, **caching}
    if method == "tools/list":
        return list_tools(params.get("cursor", "0"))
    if FAULT == "modern" and (question := params.get("arguments", {}).get("ask")):
        if "inputResponses" in params:
            return call("echo", {"state": params["requestState"], **params["inputResponses"]})
        requests = {"first": {"method": "elicitation/create", "params": question}}
        return {"resultType": "input_required", "inputRequests": requests, "requestState": "half done"}
    return call(params["name"], params["arguments"]) if method == "tools/call" else None


log({"pid": os.getpid(), "cwd": os.getcwd(), "arguments": sys.argv[3:], "env": dict(os.environ)})
if FAULT == "dead":
    sys.exit("no licence")
if FAULT == "stubborn":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    log({"pid": subprocess.Popen(["sleep", "600"]).pid})
sys.stdout.buffer.write(b"A banner that is neither JSON nor UTF-8: \xff\r\n")
for line in sys.stdin:
    message = json.loads(line)
    log(message)
    if FAULT == "modern" and message["method"] == "initialize":
        send(id=message["id"], error={"code": -32601, "message": "use server/discover"})
    elif result := answer(message["method"], message.get("params") or {}):
        send(id=message["id"], result=result)
if FAULT == "stubborn":
    time.sleep(600)
