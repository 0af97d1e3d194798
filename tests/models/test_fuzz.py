"""Seeded replies of every broken kind, behind a server that refuses any history that a real one might.

FUZZ_CASES=100000 pytest tests/models/test_fuzz.py runs it at length.
"""

import json
import os
import random

import pytest

import searcharena
from searcharena import Model
from searcharena.core.messages import MAX_CALLS_PER_REPLY, MAX_REPLY_CHARS
from searcharena.models.answers import MAX_ANSWER_BYTES
from searcharena.models.chat import ChatModel
from searcharena.models.refusals import Refusal
from searcharena.models.transport import Transport
from searcharena.runs.players import Player
from searcharena.runs.runner import play_run
from tests.models.servers import strict_refusal
from tests.support import Raw, calls, says

CASES = int(os.environ.get("FUZZ_CASES", 200))
"""How many replies the runs take together, at least."""

WORDS = [
    *(
        "Instagram",
        "2012",
        "",
        " ",
        "\x00",
        "\ud83d",
        "😀",
        "\\",
        '"',
        "(",
        "(?i)a{9999}",
        "[",
        "<think>",
        "</think>",
    ),
    *("<Document id=", "</Document>", "<tool_call>", "<search>", "</search>", "<answer>", "Final Answer: ["),
    *("1e999", "9" * 5000, "1/0", "31 February", "insufficient_quota", "context length", "<|endoftext|>"),
]
NUMBERS = ["0", "-1", "3", "2.5", "NaN", "Infinity", "-Infinity", "1e999", "9" * 30, "9" * 5000]
KEYS = "query k pattern doc_id doc_ids chunk_ids answer supporting_doc_ids top_k text value".split()


class Fuzzer:
    """Writes JSON as text, since Python's own writer can't make much of what servers pass on."""

    def __init__(self, seed, tools):
        self.draw, self.tools, self.replies = random.Random(seed), tools, 0

    def text(self):
        return json.dumps("".join(self.draw.choices(WORDS, k=self.draw.choice([1, 1, 2, 5]))))

    def value(self, depth=0):
        kind = self.draw.randrange(20 if depth < 2 else 15)
        if kind < 9:
            return self.text()
        if kind < 14:
            return self.draw.choice([*NUMBERS, "null", "null", "true"])
        if kind == 14:
            levels = self.draw.choice([1, 1, 31, 70, 600, 950, 1200])
            return "[" * levels + "]" * levels
        if kind < 18:
            return f"[{', '.join(self.value(depth + 1) for _ in range(self.draw.randrange(3)))}]"
        return self.object(self.draw.sample(KEYS, 2), depth + 1)

    def object(self, keys, depth=0):
        return self.fields(**{key: self.value(depth) for key in keys})

    def fields(self, **fields):
        return "{" + ", ".join(f'"{name}": {value}' for name, value in fields.items() if value) + "}"

    def mostly(self, usual):
        return usual if self.draw.random() < 0.9 else self.draw.choice([self.value(), "null", ""])

    def call(self):
        tool = self.draw.choice(self.tools)["function"]
        arguments = self.object(
            [*tool["parameters"]["required"], *self.draw.sample(KEYS, self.draw.randrange(2))]
        )
        cut = arguments[: self.draw.randrange(len(arguments))]
        written = self.draw.choice([*[json.dumps(arguments)] * 4, json.dumps(cut), arguments])
        function = self.fields(name=self.mostly(json.dumps(tool["name"])), arguments=self.mostly(written))
        call_id = self.mostly(f'"c{self.draw.randrange(9)}"')
        return self.mostly(
            self.fields(id=call_id, type=self.mostly('"function"'), function=self.mostly(function))
        )

    def answer(self):
        self.replies += 1
        count = self.draw.choice([0, 1, 1, 1, 1, 2, 3]) if self.tools else 0
        made = ", ".join(filter(None, (self.call() for _ in range(count))))
        content = self.draw.choice([self.text(), self.text(), f"[{self.object(['text'])}]"])
        message = self.fields(content=self.mostly(content), tool_calls=self.mostly(f"[{made}]"))
        finish = self.draw.choice(['"stop"', '"tool_calls"', '"length"', "null"])
        usage = self.mostly(self.fields(prompt_tokens=self.mostly("3"), completion_tokens=self.value(2)))
        return self.fields(choices=f"[{self.fields(message=message, finish_reason=finish)}]", usage=usage)

    def post(self, path, body):
        sent = json.dumps(body["messages"], ensure_ascii=False, allow_nan=False).encode()
        if problem := strict_refusal(body["messages"]) or (b"<|endoftext|>" in sent and "A special token"):
            raise Refusal(400, json.dumps({"error": {"message": problem, "input": body["messages"][2:]}}))
        return self.answer().encode()


def strictly(line):
    def refuse(constant):
        raise ValueError(constant)

    return json.dumps(json.loads(line, parse_constant=refuse), ensure_ascii=False, allow_nan=False).encode()


@pytest.mark.parametrize(
    ("name", "arguments", "share"),
    [
        ("context-1", {"tasks": "builtin:starter", "max_turns": 5}, 0.5),
        ("search-rl", {"max_steps": 6}, 0.3),
        ("search-r1", {"tasks": "builtin:starter"}, 0.1),
        ("graphwalks", {"tasks": "builtin:graphwalks", "num_examples": 4}, 0.1),
        ("search-r1", {"tasks": "builtin:starter"}, 0.1),
    ],
)
def test_no_reply_crashes_a_run_or_is_a_fault(cli, monkeypatch, tmp_path, name, arguments, share):
    env = searcharena.load(name, **arguments)
    fuzzer, player = Fuzzer(name, env.tools), Player(model=Model("m", "http://127.0.0.1:9/v1"))
    monkeypatch.setattr(Transport, "post", fuzzer.post)
    while fuzzer.replies < CASES * share:
        folder = tmp_path / str(fuzzer.replies)
        run = play_run(env, player, folder, tasks=env.tasks[:4], rollouts=min(CASES // 50, 200))
        assert run.summary["first_fault"] is None
        assert strictly((folder / "summary.json").read_text())
        assert all(map(strictly, (folder / "episodes.jsonl").read_bytes().splitlines()))
    for command in (["view"], ["export", "--out", "samples.jsonl"], ["rescore", "--out", "again"]):
        done = cli(*command, folder)
        assert done.returncode == 0, done.stderr
    assert all(map(strictly, (tmp_path / "samples.jsonl").read_bytes().splitlines()))


@pytest.mark.parametrize(
    "reply",
    [
        lambda: says("x" * (MAX_REPLY_CHARS + 1)),
        lambda: calls(*[("a", "{}")] * (MAX_CALLS_PER_REPLY + 1)),
        lambda: Raw(200, '{"choices": [{"message": {"content": "' + "x" * MAX_ANSWER_BYTES + '"}}]}'),
    ],
)
def test_a_reply_past_a_limit_is_scored_as_cut_off(model_server, reply):
    env = searcharena.load(tasks="builtin:starter")
    episode = env.start(env.tasks[0])
    ChatModel(Model("m", model_server(lambda request: reply()).url)).play(episode)
    assert (episode.stop, episode.score().reward) == ("token_limit", 0)
    assert len(json.dumps([step.to_json() for step in episode.steps])) < 2000
