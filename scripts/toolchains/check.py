"""Has a scripted model work on each project in the sandbox. `scripts/check-toolchains` starts this."""

import json
import queue
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import registry
from projects import PROJECTS, Project

# Only the model is set. Session Assist is off so that it takes no reply from the script.
SETTINGS = """model = "test/scripted"
assist = { recap = false, suggestion = false }
[providers.test]
api = "openai-chat"
base_url = "http://127.0.0.1:@PORT@/v1"
models.scripted.context_window = 1000000
"""
IDENTITY = "[user]\nname = Test\nemail = test@example.invalid\n"
# Sidekeep runs as a user who is not root. They have no account, whose home folder Java would look for.
AS_A_USER = ["bwrap", "--unshare-user", "--uid", "54321", "--gid", "54321", "--dev-bind", "/", "/"]
COMMIT = "git add -A && git commit -qm Work"

script: queue.SimpleQueue[dict[str, object]] = queue.SimpleQueue()


class Model(BaseHTTPRequestHandler):
    """It calls `shell` with each of the arguments in `script`, and then ends its turn."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        choice: dict[str, object] = {"delta": {"content": "Done."}, "finish_reason": "stop"}
        if not script.empty():
            function = {"name": "shell", "arguments": json.dumps(script.get())}
            call = {"index": 0, "id": f"call{script.qsize()}", "type": "function", "function": function}
            choice = {"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


class Trial:
    """One project, at the top of a repository or in a folder of it, in a scratch home folder."""

    def __init__(self, scratch: Path, project: Project, folder: str, url: str, path: str) -> None:
        self.project, self.folder, self.url = project, folder, url
        self.home = scratch / "user"
        self.workspace = self.home / "code/sample"
        self.environment = {
            "HOME": str(self.home),
            "SIDEKEEP_HOME": str(scratch),
            "PATH": path,
            "LANG": "C.UTF-8",
        }
        self.environment |= {name: self.filled_in(value) for name, value in project.variables.items()}
        self.write(self.home, project.home | {".gitconfig": IDENTITY})
        self.write(self.workspace / folder, project.files)
        self.run("sh", "-c", f"git init -q && {COMMIT}")
        # At the top the user has filled their caches already, and in the folder they have none.
        if folder == "." and project.by_the_user:
            self.run(*AS_A_USER, "sh", "-c", f"{project.by_the_user} 2>&1 && git clean -qffdx")

    def filled_in(self, text: str) -> str:
        authority = self.url.partition("//")[2]
        text = text.replace("@URL@", self.url).replace("@HOST@", f"//{authority}")
        return text.replace("@AUTHORITY@", authority)

    def write(self, folder: Path, files: dict[str, str]) -> None:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(self.filled_in(text))

    def run(self, *command: str) -> str:
        return subprocess.check_output(command, cwd=self.workspace, env=self.environment, text=True)

    def real_files(self) -> dict[Path, int]:
        paths = (path for path in self.home.rglob("*") if not path.is_relative_to(self.workspace))
        return {path: path.lstat().st_mtime_ns for path in paths}

    def work(self, sidekeep: str) -> tuple[list[str], list[Any]]:
        """Runs the turn and answers `always`. Gives the questions, and the calls' results."""
        pipe, command = subprocess.PIPE, [*AS_A_USER, sidekeep, "rpc"]
        with subprocess.Popen(
            command, cwd=self.workspace, env=self.environment, stdin=pipe, stdout=pipe, text=True
        ) as front:

            def call(method: str, **params: object) -> dict[str, Any]:
                assert front.stdin and front.stdout
                request = {"jsonrpc": "2.0", "id": 1, "method": f"sidekeep/{method}", "params": params}
                print(json.dumps(request), file=front.stdin, flush=True)
                answer = next(message for message in map(json.loads, front.stdout) if "id" in message)
                return dict(answer["result"] or {}) if "result" in answer else sys.exit(f"error: {answer}")

            session, questions = call("createSession")["sessionId"], []
            call("prompt", sessionId=session, text="Go.")
            while (waited := call("wait", sessionId=session))["outcome"] == "waiting":
                approval = waited["approvals"][0]
                questions.append(approval["summary"])
                call("approve", sessionId=session, approvalId=approval["approvalId"], decision="always")
            events = call("events", sessionId=session, limit=1000)["events"]
        return questions, [event["payload"] for event in events if event["event_type"] == "ToolResult"]

    def faults(self, sidekeep: str) -> list[str]:
        project, before = self.project, self.real_files()
        commands = [*project.commands, f"{COMMIT} --allow-empty"]
        for command in commands:
            script.put({"command": command, "workdir": self.folder, "timeout_seconds": 600})
        try:
            questions, results = self.work(sidekeep)
        finally:
            self.run(sidekeep, "server", "stop")
        print(f"  {len(questions)} asked: {'; '.join(questions)}", flush=True)
        faults = [
            f"`{command}` gave {result['status']}: {result.get('error', '')}\n{result['output']}"
            for command, result in zip(commands, results, strict=True)
            if result["status"] != "ok" or "warnings" in result or registry.TOKEN in result["output"]
        ]
        if len(questions) > 1:
            faults.append("it asked too often")
        committed = self.run("git", "diff", "--name-only", "HEAD~", "HEAD").split() if not faults else None
        if committed not in (None, [str(Path(self.folder, name)) for name in project.adds]):
            faults.append(f"it committed {committed}")
        if self.real_files() != before:
            faults.append("the real home folder has changed")
        return faults


def main(sidekeep: str, toolchains: str, rust: str, *names: str) -> None:
    url, path = registry.start(Path(toolchains)), f"{toolchains}/bin:{rust}/bin:/usr/bin:/bin"
    tls, certificate = registry.certified(Path(toolchains))
    private_url = registry.start(Path(toolchains), tls)
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    failed = False
    for name in names or PROJECTS:
        for folder in (".", "backend"):
            print(f"{name} in {folder}", flush=True)
            with tempfile.TemporaryDirectory() as scratch:
                Path(scratch, "config.toml").write_text(SETTINGS.replace("@PORT@", str(model.server_port)))
                project = PROJECTS[name]
                trial = Trial(
                    Path(scratch), project, folder, private_url if project.is_private else url, path
                )
                if project.is_private:
                    Path(scratch, "authority.pem").write_text(certificate)
                    trial.environment["SSL_CERT_FILE"] = f"{scratch}/authority.pem"
                for fault in trial.faults(sidekeep):
                    print(f"  error: {fault}", flush=True)
                    failed = True
    sys.exit("error: a project did not work" if failed else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
