"""The scripted model of the parity tests, behind token ids."""

import itertools
import json
import re
import tempfile
import zlib
from collections import defaultdict
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

import searcharena
from searcharena.core.errors import Fault
from tests.contexts import scripted as policies
from tests.hosts import parity
from tests.support import ModelServer, calls

MAX_TURN_TOKENS = 1500
WORLD = {**parity.CASES["context-1"], "reward": "default"}
SCHEDULE = {"use_beta_schedule": True, "beta_schedule_warmup_steps": 0, "beta_schedule_decay_steps": 4}
FAULTY = {"tasks": parity.WORLD, "reward": "default", "grader": f"{__name__}:fails_on_banana", **SCHEDULE}


def settings(arguments=WORLD, **changes):
    limits = {"max_turn_tokens": MAX_TURN_TOKENS, "max_length": 16384}
    return {"arguments": arguments, "renderer": "qwen3", **limits, **changes}


def fails_on_banana(question, accepted, answer):
    if answer == "banana":
        raise Fault("The grader is down.")
    return answer in accepted


def in_turn(*answers):
    """A script that searches once, and ends each episode of a task with the next of `answers`."""
    waiting = defaultdict(lambda: itertools.cycle(answers))

    def script(request):
        question = parity.question_of(request)
        if request["messages"][-1]["role"] == "user":
            return calls(("search_corpus", {"query": question}))
        answer = next(waiting[question])
        submit = ("submit_answer", {"answer": answer})
        if answer == "none":  # it drops what it found, and so earns less
            return calls(
                ("prune_chunks", {"doc_ids": re.findall(r"\[(\S+_chunk_\d+)\]", str(request))}), submit
            )
        return calls(submit)

    return script


def as_text(message):
    blocks = [
        f'<tool_call>\n{{"name": "{function["name"]}", "arguments": {function["arguments"]}}}\n</tool_call>'
        for function in (call["function"] for call in message.get("tool_calls") or ())
    ]
    return message["content"] + "\n".join(blocks)


class TokenModel:
    """Reads a prompt's ids back into messages for `script`, and writes its reply as ids."""

    def __init__(self, tokenizer, script):
        self.tokenizer, self.script, self.turns = tokenizer, script, []

    def messages_in(self, prompt):
        messages = []
        for role, text in re.findall(
            r"<\|im_start\|>(\w+)\n(.*?)<\|im_end\|>", self.tokenizer.decode(prompt), re.S
        ):
            results = re.findall(r"<tool_response>\n(.*?)\n</tool_response>", text, re.S)
            messages += [{"role": "tool", "content": r} for r in results] or [{"role": role, "content": text}]
        return messages

    def assert_prompts_are(self, exported):
        """`exported` are those of the runner, whose calls are read back out of the template's text."""

        def with_calls(message):
            content, *blocks = re.split(
                r"\n?<tool_call>\n(.*?)\n</tool_call>", message["content"], flags=re.S
            )
            made = [(call["name"], call["arguments"]) for call in map(json.loads, blocks[::2])]
            return {**calls(*made), "content": content.rpartition("</think>\n\n")[2]}

        sent = [
            policies.plain(with_calls(m) if m["role"] == "assistant" else m for m in self.messages_in(prompt))
            for prompt, _ in self.turns
        ]
        assert set(policies.as_read_from_tokens(sent)) == set(policies.as_read_from_tokens(exported))

    def __call__(self, prompt):
        reply = self.script({"messages": self.messages_in(prompt)})
        ids = self.tokenizer.encode(as_text(reply))
        if reply.get("finish_reason") == "length":
            ids += self.tokenizer.encode(" um") * (MAX_TURN_TOKENS - len(ids))
        else:
            ids.append(self.tokenizer.eos_token_id)
        self.turns.append((list(prompt), ids))
        return ids, logprobs_after(prompt, ids)

    def assert_trained_once(self, sequences):
        """Each sampled turn is in the loss once, after its own prompt and with its log-probabilities."""
        trained = []
        for ids, mask, logprobs in sequences:
            assert len(ids) == len(mask) == len(logprobs)
            for run in re.finditer("1+", "".join(str(int(bit)) for bit in mask)):
                prompt, turn = list(ids[: run.start()]), list(ids[slice(*run.span())])
                assert list(logprobs[slice(*run.span())]) == pytest.approx(logprobs_after(prompt, turn))
                trained.append((prompt, turn))
        assert sorted(trained) == sorted(self.turns)


def logprobs_after(prompt, ids):
    seed = zlib.crc32(json.dumps(list(map(int, prompt))).encode()) % 97
    return [-(1 + (seed + at) % 97) / 64 for at in range(len(ids))]


@cache
def reference(name="context-1"):
    """Each task's reward and metrics from `searcharena eval`."""
    with closing(ModelServer(parity.Model(name))) as server, tempfile.TemporaryDirectory() as folder:
        return parity.reference(name, server, Path(folder))


def shared(score):
    """Without the metrics that only a rollout has."""
    return {
        name: value for name, value in score.items() if name not in ("fault", "sequences", "context_limit")
    }


def assert_as_the_runner(scores, name="context-1"):
    """`scores` are the rewards and metrics by task id."""

    def without_sizes(by_task):
        """A reply that is cut off here fills its whole limit, and so has more characters."""
        return {
            task: {name: value for name, value in shared(score).items() if not name.endswith("_chars")}
            for task, score in by_task.items()
        }

    parity.assert_same(without_sizes(scores), without_sizes(reference(name)))


SMALL_WORLD = "builtin:email?documents=300&tasks=12"


def solved_by_the_oracle(name, arguments):
    """Under a recipe's own arguments, on a smaller world of the same kind."""
    assert arguments["reward"] == "strict"
    kept = {key: value for key, value in arguments.items() if not key.endswith("sources")}
    env = searcharena.load(name, **{**kept, "tasks": SMALL_WORLD})
    episodes = [env.start(task) for task in env.tasks]
    for episode in episodes:
        env.agents()["oracle"](episode)
        assert episode.score().reward == 1
    assert any(episode.task.difficulty == "hard" for episode in episodes)
    return episodes


def assert_the_oracle_finishes(training, tokenizer):
    for episode in solved_by_the_oracle(training.env, training.arguments):
        rendering = training.rollout(episode, tokenizer).rendering
        for messages, turns in episode.segments():
            prompt = rendering.prompt(messages[: turns[-1]])
            assert len(prompt) + training.max_turn_tokens <= training.max_length
