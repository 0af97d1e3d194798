"""What ten times the reply, the calls or the turns costs in CPU time: python benchmarks/growth.py"""

import json
import time
from functools import partial

import searcharena
from searcharena.core.messages import MAX_REPLY_CHARS
from searcharena.runs.records import record_of

REPLIES = {
    "`<Document id=` and spaces": lambda n: "<Document id=" + " " * n,
    "`<Document id=` repeated": lambda n: "<Document id=a>" * (n // 15),
    "quotes in an id": lambda n: "<Document id='" + "' " * (n // 2),
    "open think tags": lambda n: "<think>" * (n // 7),
    "open brackets": lambda n: "[{(" * (n // 3),
    "line ends": lambda n: "x" + "\n" * n + "x",
    "digits": lambda n: "9" * n,
    "words": lambda n: "The answer is 2012. " * (n // 20),
}


def call(tool, arguments):
    return {"id": "c", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}


def reply(write, episode, size):
    episode.act({"content": write(size)})


def many_calls(episode, size):
    episode.act({"tool_calls": [call(next(iter(episode.env.toolbox)), {"query": "Instagram"})] * size})


def many_turns(episode, size):
    """Fetches a chunk and prunes it, again and again."""
    while episode.turns < size - 2:
        if episode.env.name == "context-1":
            found = episode.call("grep_corpus", {"pattern": "Instagram", "k": 1}).chunk_ids
            episode.call("prune_chunks", {"doc_ids": found})
        else:
            episode.call("search", {"query": "Instagram", "top_k": 1})
            for tool in ("read", "prune"):
                episode.call(tool, {"chunk_ids": episode.steps[0].chunk_ids})


def seconds(env, play, size):
    times = []
    for _ in range(3):
        episode, began = env.start(env.tasks[0]), time.process_time()
        play(episode, size)
        json.dumps(record_of(episode, 0))
        times.append(time.process_time() - began)
    return min(times)


def main():
    cases = [(name, partial(reply, write), 30_000) for name, write in REPLIES.items()]
    cases += [("calls in a turn", many_calls, 1000), ("turns", many_turns, 240)]
    for name, limit in (("context-1", "max_turns"), ("search-rl", "max_steps")):
        env = searcharena.load(name, tasks="builtin:starter", **{limit: 20_000})
        for case, play, size in cases:
            small, large = seconds(env, play, size), seconds(env, play, 10 * size)
            print(f"{name}, {case}: {small:.4f} s at {size:,}; {large / small:.1f}x at {10 * size:,}")
    refusal = seconds(env, partial(reply, REPLIES["words"]), 10 * MAX_REPLY_CHARS)
    print(f"A reply of ten times the limit is refused in {refusal:.3f} s")


if __name__ == "__main__":
    main()
