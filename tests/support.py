"""A scripted model server, and short ways to write its replies."""

import json
import subprocess
import sys
import threading
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "searcharena"]


@dataclass
class Raw:
    """A response to send as it is."""

    status: int
    body: str = ""
    headers: dict = field(default_factory=dict)


def calls(*pairs):
    """An assistant message with a tool call for each (name, arguments). Every call has the same id."""
    functions = ({"name": n, "arguments": a if isinstance(a, str) else json.dumps(a)} for n, a in pairs)
    tool_calls = [{"id": "call_0", "type": "function", "function": function} for function in functions]
    return {"role": "assistant", "content": "", "tool_calls": tool_calls}


def says(text, finish_reason="stop"):
    return {"role": "assistant", "content": text, "finish_reason": finish_reason}


def turn_of(request):
    """How many turns the model has taken."""
    return sum(message["role"] == "assistant" for message in request["messages"])


def in_order(*messages):
    """A script that plays the same turns in every episode."""
    return lambda request: messages[turn_of(request)]


class ModelServer(ThreadingHTTPServer):
    """An OpenAI-compatible server on loopback. `script(request)` gives an assistant message or a Raw."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests, self.keys, self.headers = script, [], [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.append(self.headers.get("Authorization"))
        self.server.headers.append(dict(self.headers))
        reply = self.server.script(request)
        if not isinstance(reply, Raw):
            message = dict(reply)
            finish = message.pop("finish_reason", "tool_calls" if message.get("tool_calls") else "stop")
            completion = {
                "id": "scripted",
                "object": "chat.completion",
                "created": 0,
                "model": request["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": finish}],
                "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
            }
            reply = Raw(200, json.dumps(completion))
        body = reply.body.encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def apart_from_sizes(score):
    """A score less the metrics that count characters, which follow the wording of every message."""
    return replace(score, metrics={k: v for k, v in score.metrics.items() if not k.endswith("_chars")})


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def result(status, stdout, stderr):
    return subprocess.CompletedProcess([], status, stdout, stderr)
