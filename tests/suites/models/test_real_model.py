"""The untrained SmolLM2 behind llama.cpp's server. It scores badly; whatever it writes, nothing crashes."""

import json
import shutil

import httpx
import pytest
from transformers import AutoTokenizer

import searcharena
from tests.suites.models.llama_server import TEMPLATE, serving, to_gguf
from tests.support import read_jsonl

pytestmark = pytest.mark.skipif(not shutil.which("llama-server"), reason="llama-server is not on PATH")

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving(to_gguf(MODEL, tmp_path_factory.mktemp("model") / "m.gguf")) as url:
        yield url


@pytest.fixture
def play(cli, url, tmp_path):
    def run(*flags, **args):
        args = json.dumps({"tasks": "builtin:starter", "max_turns": 2, "max_search_results": 1, **args})
        done = cli("eval", "-a", args, "-m", MODEL, "-b", url, "-n", 2, "-T", 0, "--out", "run", *flags)
        assert done.returncode == 0, done.stderr
        records = read_jsonl(tmp_path / "run" / "episodes.jsonl")
        assert [record["fault"] for record in records] == [None, None]
        return records

    return run


def test_the_untrained_model_goes_through_the_loop(play):
    for record in play("-t", 24):
        assert record["usage"]["completion_tokens"] > 0
        assert record["steps"][0]["message"]["content"].strip()


def test_the_server_reads_the_tokens_that_the_trainer_does(url):
    env = searcharena.load(tasks="builtin:starter", max_search_results=2)
    episode = env.start(env.tasks[0])
    found = episode.call("search_corpus", {"query": "Instagram café"})
    episode.call("prune_chunks", {"doc_ids": found.chunk_ids})
    body = {"messages": episode.messages(), "tools": episode.tools}

    with httpx.Client(base_url=url.removesuffix("/v1"), trust_env=False, timeout=60) as client:
        text = client.post("/apply-template", json=body).json()["prompt"]
        served = client.post("/tokenize", json={"content": text, "add_special": True}).json()["tokens"]

    options = {"chat_template": TEMPLATE.read_text(), "add_generation_prompt": True}
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    assert served == tokenizer.apply_chat_template(body["messages"], body["tools"], **options)["input_ids"]
