"""An MCP server over Streamable HTTP on loopback, with its own OAuth: `remote.py LOG [oauth]`.

It prints its address, and appends each request that it gets to LOG, as JSON Lines. It ends with its input.
A refresh token is good once, and a second use ends the login, as at many real servers.
"""

import json
import secrets
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

LOG = Path(sys.argv[1])
NEEDS_LOGIN = sys.argv[2:] == ["oauth"]
TOOLS = [{"name": name, "inputSchema": {}} for name in ["cut", "cut_stream", "echo", "headers"]]
ACCESS: set[str] = set()
REFRESH: set[str] = set()
SESSIONS: set[str] = set()
LOCK = threading.Lock()


def log(entry: object) -> None:
    with LOCK, LOG.open("a") as file:
        file.write(json.dumps(entry) + "\n")


class Handler(BaseHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass

    def reply(self, status: int, body: object = None, headers: dict[str, str] | None = None) -> None:
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def flood(self, request: object, rows: int = 0, status: int = 200, stream: bool = False) -> None:
        """Answers with so many rows of JSON, or with none of them, with a message that has no end."""
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if stream else "application/json")
        self.end_headers()
        self.wfile.write(b"data: " if stream else b"")
        while not rows:
            self.wfile.write(b"x" * 65536)
        data = {"rows": [{"a": 0}] * rows}
        result = {"result": {"content": [], "structuredContent": data}}
        error = {"error": {"code": 1, "message": "Too much", "data": data}}
        answer = {"jsonrpc": "2.0", "id": request, **(result if status == 200 else error)}
        self.wfile.write(json.dumps(answer).encode() + b"\n\n")

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        if address.path == "/resource" and NEEDS_LOGIN:
            self.reply(200, {"resource": f"{BASE}/mcp", "authorization_servers": [BASE]})
        elif address.path == "/.well-known/oauth-authorization-server" and NEEDS_LOGIN:
            endpoints = {
                f"{name}_endpoint": f"{BASE}/{name}" for name in ["authorization", "registration", "token"]
            }
            self.reply(200, {"issuer": BASE, "code_challenge_methods_supported": ["S256"], **endpoints})
        elif address.path == "/authorization":
            answer = urlencode({"code": "granted", "state": query["state"]})
            self.reply(302, headers={"Location": f"{query['redirect_uri']}?{answer}"})
        elif address.path.startswith("/forget/"):
            {"access": ACCESS, "refresh": REFRESH, "sessions": SESSIONS}[address.path.split("/")[2]].clear()
            self.reply(200)
        else:
            self.reply(405 if address.path == "/mcp" else 404)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", "0"))).decode()
        if self.path == "/registration":
            self.reply(
                201, {**json.loads(body), "client_id": "client", "client_secret": secrets.token_hex(16)}
            )
        elif self.path == "/token":
            self.give_tokens(dict(parse_qsl(body)))
        elif self.path.startswith("/to/"):
            self.reply(307, headers={"Location": f"http://127.0.0.1:{self.path.removeprefix('/to/')}/mcp"})
        else:
            self.serve(json.loads(body))

    def give_tokens(self, form: dict[str, str]) -> None:
        if form["grant_type"] == "refresh_token":
            is_good = form["refresh_token"] in REFRESH and "Authorization" in self.headers
            REFRESH.clear()
            ACCESS.clear()
            log({"method": "refresh", "is_good": is_good, "resource": form["resource"]})
            if not is_good:
                return self.reply(400, {"error": "invalid_grant"})
            while LOG.with_suffix(".hold").exists():
                time.sleep(0.01)
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        ACCESS.add(access)
        REFRESH.add(refresh)
        log({"method": "tokens", "access": access, "refresh": refresh})
        self.reply(
            200,
            {"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600},
        )

    def serve(self, message: dict[str, Any]) -> None:
        if NEEDS_LOGIN and self.headers.get("Authorization", "").removeprefix("Bearer ") not in ACCESS:
            log({"method": "refused"})
            return self.reply(
                401, headers={"WWW-Authenticate": f'Bearer resource_metadata="{BASE}/resource"'}
            )
        session = self.headers.get("Mcp-Session-Id", "")
        if message["method"] == "initialize":
            SESSIONS.add(session := secrets.token_hex(8))
        if session not in SESSIONS:
            return self.reply(404)
        headers = {name.lower(): value for name, value in self.headers.items()}
        log({**message, "headers": headers})
        tool = message.get("params", {}).get("name")
        if "id" not in message:
            return self.reply(202)
        if tool == "cut_stream":
            return self.reply(200, headers={"Content-Type": "text/event-stream"})
        if tool == "cut":
            return None
        if flood := message.get("params", {}).get("arguments", {}).get("flood"):
            return self.flood(message["id"], **flood)
        about = {"name": "remote", "version": "1"}
        said = headers if tool == "headers" else message.get("params", {}).get("arguments")
        result = {
            "initialize": {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": about,
            },
            "tools/list": {"tools": TOOLS},
            "tools/call": {"content": [{"type": "text", "text": json.dumps(said)}]},
        }[message["method"]]
        self.reply(
            200, {"jsonrpc": "2.0", "id": message["id"], "result": result}, {"Mcp-Session-Id": session}
        )


SERVER = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
BASE = f"http://127.0.0.1:{SERVER.server_port}"
threading.Thread(target=SERVER.serve_forever, daemon=True).start()
print(BASE, flush=True)
sys.stdin.read()
