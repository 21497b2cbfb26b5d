"""One server on the loopback that is every package manager's registry. Its package `greet` says hello."""

import base64
import hashlib
import io
import json
import ssl
import subprocess
import tarfile
import tempfile
import threading
import zipfile
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# The private registry serves only those who have this made-up token.
TOKEN = "h7Gq2LmZ9xTb4RwK8vNc3YpD6sFj1AeU"
LOGINS = [f"Bearer {TOKEN}", f"Basic {base64.b64encode(f'me:{TOKEN}'.encode()).decode()}"]
PNPM = "10.18.0"
JAVA = 'package greet; public class Greet { public static String hello() { return "hello"; } }'
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>example</groupId><artifactId>greet</artifactId><version>1.0.0</version></project>"""


def tarball(files: Mapping[str, str]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def zipped(files: Mapping[str, str | bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def for_cargo(url: str) -> dict[str, str | bytes]:
    crate = tarball(
        {
            "greet-1.0.0/Cargo.toml": '[package]\nname = "greet"\nversion = "1.0.0"\nedition = "2021"\n',
            "greet-1.0.0/src/lib.rs": 'pub const HELLO: &str = "hello";',
        }
    )
    checksum = hashlib.sha256(crate).hexdigest()
    entry = {"name": "greet", "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum}
    return {
        "/cargo/config.json": json.dumps({"dl": f"{url}/cargo/crates"}),
        "/cargo/gr/ee/greet": json.dumps(entry),
        "/cargo/crates/greet/1.0.0/download": crate,
    }


def for_python() -> dict[str, str | bytes]:
    name, about = "greet-1.0.0-py3-none-any.whl", "greet-1.0.0.dist-info"
    files = {
        "greet.py": "HELLO = 'hello'\n",
        f"{about}/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0.0\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{file},,\n" for file in [*files, f"{about}/RECORD"])
    return {"/simple/greet/": f'<a href="/wheels/{name}">{name}</a>', f"/wheels/{name}": zipped(files)}


def for_npm(url: str, folder: str, name: str, version: str, archive: bytes) -> dict[str, str | bytes]:
    path = f"{folder}/{name}/-/{name}-{version}.tgz"
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(archive).digest()).decode()
    release = {"name": name, "version": version, "dist": {"tarball": url + path, "integrity": integrity}}
    listing = {"name": name, "dist-tags": {"latest": version}, "versions": {version: release}}
    return {
        f"{folder}/{name}": json.dumps(listing),
        f"{folder}/{name}/{version}": json.dumps(release),
        path: archive,
    }


def for_go() -> dict[str, str | bytes]:
    module, folder = "module example.invalid/greet\n", "/go/example.invalid/greet/@v"
    source = 'package greet\nconst Hello = "hello"\n'
    inside = "example.invalid/greet@v1.0.0"
    return {
        f"{folder}/list": "v1.0.0\n",
        f"{folder}/v1.0.0.info": '{"Version": "v1.0.0"}',
        f"{folder}/v1.0.0.mod": module,
        f"{folder}/v1.0.0.zip": zipped({f"{inside}/go.mod": module, f"{inside}/greet.go": source}),
    }


def for_java(toolchains: Path) -> dict[str, str | bytes]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Greet.java").write_text(JAVA)
        subprocess.run([toolchains / "bin/javac", "Greet.java"], cwd=folder, check=True)
        jar = zipped({"greet/Greet.class": Path(folder, "Greet.class").read_bytes()})
    path = "/maven/example/greet/1.0.0/greet-1.0.0"
    parent = POM.replace("greet</artifactId>", "parent</artifactId><packaging>pom</packaging>")
    return {f"{path}.pom": POM, f"{path}.jar": jar, f"{path.replace('greet', 'parent')}.pom": parent}


def certified(toolchains: Path) -> tuple[ssl.SSLContext, str]:
    """Gives the means to speak TLS on the loopback, and the certificate of their authority."""
    new = [str(toolchains / "bin/openssl"), "req", "-x509", "-newkey", "rsa:2048", "-noenc"]
    authority = "-subj /CN=Authority -keyout ca.key -out ca.pem -addext keyUsage=critical,keyCertSign"
    server = (
        "-subj /CN=Registry -keyout own.key -out own.pem -CA ca.pem -CAkey ca.key "
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    )
    with tempfile.TemporaryDirectory() as folder:
        for arguments in (authority, server):
            subprocess.run([*new, *arguments.split()], cwd=folder, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(Path(folder, "own.pem"), Path(folder, "own.key"))
        return context, Path(folder, "ca.pem").read_text()


def start(toolchains: Path, tls: ssl.SSLContext | None = None) -> str:
    """Gives its address. With `tls` it is the private registry. It ends with this process."""
    files: dict[str, str | bytes] = {}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self) -> None:
            content = files.get(self.path)
            is_refused = tls is not None and self.headers.get("Authorization") not in LOGINS
            body = b"" if is_refused or content is None else content
            body = body.encode() if isinstance(body, str) else body
            self.send_response(401 if is_refused else 404 if content is None else 200)
            kind = "text/html" if self.path.startswith("/simple/") else "application/octet-stream"
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def do_HEAD(self) -> None:
            self.do_GET()

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    manifest = '{"name": "greet", "version": "1.0.0"}'
    package = tarball({"package/package.json": manifest, "package/index.js": "exports.hello = 'hello'"})
    files |= for_cargo(url) | for_python() | for_go() | for_java(toolchains)
    files |= for_npm(url, "/npm", "greet", "1.0.0", package)
    files |= for_npm(url, "/npm", "pnpm", PNPM, (toolchains / f"pnpm-{PNPM}.tgz").read_bytes())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return url
