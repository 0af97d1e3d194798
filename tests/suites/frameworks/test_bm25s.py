"""Pooled HotpotQA through another library's retriever, from a folder outside the checkout."""

import json
import subprocess
import sys

from tests.hosts import parity

MY_SEARCH = """
import json
from http.server import BaseHTTPRequestHandler, HTTPServer

import bm25s

rows = [json.loads(line) for line in open("corpus.jsonl", encoding="utf-8")]
index = bm25s.BM25()
index.index(bm25s.tokenize([f"{row['title']} {row['text']}" for row in rows]))


def search(query, k):
    numbers, _ = index.retrieve(bm25s.tokenize(query, show_progress=False), k=k, show_progress=False)
    return [{"doc_id": rows[n]["title"], **rows[n]} for n in numbers[0]]


class Retrieve(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        hits = search(request["queries"][0], request["topk"])
        found = [{"id": hit["title"], "contents": f'"{hit["title"]}"\\n{hit["text"]}'} for hit in hits]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"result": [[{"document": d, "score": 1} for d in found]]}).encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Retrieve)
    print(server.server_port, flush=True)
    server.serve_forever()
"""


def test_the_heuristic_does_well_through_a_function_and_through_a_service(data, tmp_path):
    (tmp_path / "my_search.py").write_text(MY_SEARCH)
    (tmp_path / "corpus.jsonl").symlink_to(data / "hotpotqa-pooled/corpus.jsonl")
    command = ["searcharena", "eval", "--tasks", data / "hotpotqa-pooled/questions.jsonl", "-n", 500]
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "my_search.py"], **options) as service:
        try:
            url = f"http://127.0.0.1:{int(service.stdout.readline())}/retrieve"
            runs = {"built-in": "bm25", "function": "my_search:search", "service": url}
            for out, retriever in runs.items():
                arguments = json.dumps(
                    {"retriever": retriever, "corpus": "corpus.jsonl", "corpus_id_field": "title"}
                )
                parity.run(*command, "-a", arguments, "--out", out, cwd=tmp_path)
                summary = json.loads((tmp_path / out / "summary.json").read_text())
                assert (summary["episodes"], summary["faults"]) == (500, 0)
                assert summary["metrics"]["f_beta"]["mean"] >= 0.75
        finally:
            service.kill()
    for name in ("function", "service"):
        table = parity.run("searcharena", "compare", "built-in", name, cwd=tmp_path).stdout
        assert all(word in table for word in ("built-in", name, "f_beta"))
