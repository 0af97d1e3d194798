"""A scripted model that plays any context policy, and the prompts that a run says it was sent."""

import base64
import gzip
import json
import random
import re

import pytest

import searcharena
from searcharena.runs.export import export
from searcharena.runs.folder import Run
from searcharena.runs.report import write_report
from tests.support import ROOT, calls, read_jsonl

OWN = f"{ROOT}/examples/window_context.py:Window"
POLICIES = ["prune", "keep", "recent", "summary", "memory", OWN]
each_policy = pytest.mark.parametrize("policy", POLICIES, ids=[*POLICIES[:-1], "own"])


def arguments(policy, **further):
    limits = {"token_budget_chars": 3000, "max_search_results": 2, "max_turns": 12, "keep_turns": 2}
    return {
        "tasks": "builtin:starter",
        "max_examples": 2,
        "bundle": 2,
        "context": policy,
        **limits,
        **further,
    }


def model(request):
    """Its turn depends on the prompt alone, so every host that sends the same prompts gets the same turns."""
    texts = [m["content"] for m in request["messages"] if m["role"] in ("user", "tool")]
    draw = random.Random("".join(texts))
    ids = re.findall(r"\[(\S+_chunk_\d+)\]", "\n".join(texts))
    if "one turn left" in texts[-1]:
        return calls(("submit_answer", {"answer": "1. 2012\n2. Paris", "supporting_doc_ids": ids}))
    some, found = draw.sample(ids, min(len(ids), 2)), f"Found {draw.random()} [{ids[-1]}]" if ids else ""
    own = {
        "prune_chunks": {"doc_ids": some},
        "compact": {"summary": found},
        "curate": {"add_ids": some, "note": found},
        "jot": {"text": found},
    }
    made = [("search_corpus", {"query": f"{draw.choice(texts[0].split())} was the first"})]
    offered = json.dumps(request["tools"]) if "tools" in request else request["messages"][0]["content"]
    for name in own:
        if f'"{name}"' in offered and ids and ("no room" in texts[-1] or draw.random() < 0.3):
            made = [(name, own[name]), *made[: draw.randrange(2)]]
    return {**calls(*made), "content": f"Try {draw.random():.4f}."}


def plain(messages):
    """A prompt in a form that doesn't depend on the client."""
    return json.dumps(
        [
            [
                message["role"],
                message.get("content") or "",
                [
                    [call["function"]["name"], json.loads(call["function"]["arguments"])]
                    for call in message.get("tool_calls") or ()
                ],
            ]
            for message in messages
        ]
    )


def as_read_from_tokens(prompts):
    """Without the system prompt, to which a chat template adds the tools."""
    return sorted(json.dumps(json.loads(prompt)[1:]) for prompt in prompts)


def received(server):
    return sorted(plain(request["messages"]) for request in server.requests)


def exported(run):
    export(run, run / "turns.jsonl", per_turn=True)
    return sorted(plain(sample["messages"][:-1]) for sample in read_jsonl(run / "turns.jsonl"))


def reported(run):
    """Puts each prompt together from the page's data, as its script does."""
    write_report(Run(run), run / "report.html")
    page = (run / "report.html").read_text(encoding="utf-8")
    index = json.loads(re.search(r'id="index">(.*?)</script>', page)[1])
    blocks = [
        json.loads(gzip.decompress(base64.b64decode(b))) for b in re.findall(r'"block-\d+">(.*?)<', page)
    ]
    questions = {
        entry["id"]: blocks[entry["at"][0]][entry["at"][1]]["question"] for entry in index["questions"]
    }
    prompts = []
    for row in index["rows"]:
        episode = blocks[row["episode"][0]][row["episode"][1]]
        for message in episode["messages"]:
            if isinstance(message["content"], list):
                message["content"] = questions[row["task_id"]].join(message["content"])
        for segment, length in episode["prompts"]:
            prompts.append(plain(episode["messages"][n] for n in episode["segments"][segment][:length]))
    return sorted(prompts)


def reference(policy, model_server, folder):
    """The prompts that `export` writes for a run of the scripted model, and that run's rewards."""
    env = searcharena.load(**arguments(policy))
    run = searcharena.evaluate(env, searcharena.Model("m", model_server(model).url), folder / "reference")
    return exported(run.folder), sorted(record["reward"] for record in run.records())
