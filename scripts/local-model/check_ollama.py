"""Runs a long conversation through a real Ollama. `scripts/check-ollama` starts this."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import byte_model

MODELFILE = '''FROM ./bytes.gguf
TEMPLATE """{{ range .Messages }}{{ .Role }}:{{ .Content }};{{ end }}"""
'''
SETTINGS = """model = "{provider}/bytes"
[assist]
recap = false
suggestion = false
[providers.{provider}]
base_url = "http://{address}/v1"
[providers.{provider}.models.bytes]
system_prompt = "Answer."
tools = []
"""
# The sizes of the prompts, in bytes. Together they fill Ollama's 4,096 tokens several times.
PROMPTS = [900, 900, 900, 1800, 300, 2500, 900, 1500, 1500]


class Trial:
    def __init__(self, folder: Path, ollama: str, sidekeep: str) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self.folder, self.ollama, self.sidekeep = folder, ollama, sidekeep
        self.environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(folder),
            "SIDEKEEP_HOME": str(folder),
            "OLLAMA_HOST": self.address,
            "OLLAMA_NO_CLOUD": "1",
        }
        (folder / "workspace").mkdir()

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        folder, environment = self.folder / "workspace", self.environment
        return subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, check=False
        )

    def add_model(self) -> None:
        byte_model.write(self.folder / "bytes.gguf")
        (self.folder / "Modelfile").write_text(MODELFILE)
        deadline = time.monotonic() + 60
        while self.run(self.ollama, "list").returncode != 0:
            expect(time.monotonic() < deadline, "Ollama did not start")
            time.sleep(0.2)
        made = self.run(self.ollama, "create", "bytes", "-f", str(self.folder / "Modelfile"))
        expect(made.returncode == 0, made.stderr)

    def converse(self, provider: str) -> None:
        (self.folder / "config.toml").write_text(SETTINGS.format(provider=provider, address=self.address))
        said = ""
        for number, size in enumerate(PROMPTS):
            turn = self.run(self.sidekeep, "run", *(["--continue"] if number else []), "x" * size)
            expect(turn.returncode == 0, f"prompt {number + 1} failed: {turn.stderr}")
            said += turn.stderr
            self.check_last_reply(number + 1)
        expect("OLLAMA_CONTEXT_LENGTH" in said, "the person was not told of the window")
        too_long = self.run(self.sidekeep, "run", "x" * 6000)
        expect(too_long.returncode != 0, "a prompt that cannot fit was answered")

    def check_last_reply(self, number: int) -> None:
        request = json.loads(self.run(self.sidekeep, "context", "--raw").stdout)
        sent = sum(len(message["content"].replace(" ", "")) for message in request["messages"])
        events = map(json.loads, self.run(self.sidekeep, "events", "dump").stdout.splitlines())
        replies = [event["payload"] for event in events if event["event_type"] == "ModelReply"]
        read = replies[-1]["usage"]["input_tokens"]
        print(f"prompt {number}: sent {sent} bytes of text, and Ollama read {read} tokens")
        expect(read >= sent, "Ollama cut the conversation, and its reply was accepted")


def expect(condition: bool, problem: str) -> None:
    if not condition:
        sys.exit(f"error: {problem}")


def main(ollama: str, sidekeep: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(Path(folder), ollama, sidekeep)
        quiet = subprocess.DEVNULL
        server = subprocess.Popen([ollama, "serve"], env=trial.environment, stdout=quiet, stderr=quiet)
        try:
            trial.add_model()
            # Under another name, Sidekeep has to tell from the server itself that it is Ollama.
            for provider in ("ollama", "elsewhere"):
                print(f"As the provider {provider}:")
                trial.converse(provider)
            expect(
                "window of only" in trial.run(sidekeep, "doctor").stdout, "doctor does not name the window"
            )
        finally:
            trial.run(sidekeep, "server", "stop")
            server.terminate()
            server.wait()
    print("No reply was accepted for a conversation that Ollama had cut.")


if __name__ == "__main__":
    main(*sys.argv[1:])
