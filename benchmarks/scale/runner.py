"""The runner against a scripted model that answers at once, beside loops that only send the same requests."""

import asyncio
import json
import multiprocessing
import re
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from scale.measures import megabytes, seconds
from searcharena import Model

IN_FLIGHT = 256
TURNS = 3


def _reply(body, number):
    """Two searches that no episode has made before, then an answer. "brief" searches and answers at once."""
    question = re.search(rb'"user", ?"content": ?"([^"\\]*)', body)[1].decode()
    search = {"name": "search_corpus", "arguments": json.dumps({"query": f"{question} {number}", "k": 4})}
    submit = {"name": "submit_answer", "arguments": '{"answer": "None"}'}
    if re.search(rb'"model": ?"brief"', body):
        functions = [search, submit]
    else:
        functions = [search if body.count(b'"tool_call_id"') < TURNS - 1 else submit]
    calls = [{"id": "call", "type": "function", "function": function} for function in functions]
    message = {"role": "assistant", "tool_calls": calls}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
    return json.dumps({"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 9}}).encode()


def _serve(listener):
    count = 0

    async def answer(reader, writer):
        nonlocal count
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
                count += 1
                reply = _reply(body, count)
                head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
                writer.write(head % len(reply) + reply)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def run():
        await (await asyncio.start_server(answer, sock=listener, backlog=1024)).serve_forever()

    asyncio.run(run())


@contextmanager
def _model(name):
    from searcharena.runs.players import Player

    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        server = multiprocessing.get_context("spawn").Process(target=_serve, args=(listener,), daemon=True)
        server.start()
        try:
            yield Player(model=Model(name, f"http://127.0.0.1:{listener.getsockname()[1]}/v1"))
        finally:
            server.terminate()


def _evaluate(env, player, episodes, **more):
    from searcharena.runs.runner import play_run

    rollouts = episodes // len(env.tasks)
    with tempfile.TemporaryDirectory() as out:
        run = play_run(env, player, Path(out), rollouts=rollouts, concurrency=IN_FLIGHT, **more)
    assert run.summary["stops"] == {"submitted": rollouts * len(env.tasks)}, run.summary["first_fault"]


def throughput(episodes=1000, rounds=3):
    """Requests a second: the median of rounds in which the runner and the loops take turns."""
    import openai

    import searcharena

    env = searcharena.load("context-1", tasks="builtin:email", max_examples=100)
    with _model("scripted") as player:
        prompts = []
        for task in env.tasks:
            episode = env.start(task)
            while not episode.done:
                prompts.append(episode.messages())
                episode.act(player.chat.complete(prompts[-1], env.tools).message)
        create = openai.OpenAI(base_url=player.model.base_url, api_key="none").chat.completions.create

        def loop(send):
            with ThreadPoolExecutor(IN_FLIGHT) as pool:
                list(pool.map(send, prompts * (episodes // len(env.tasks))))

        def plain(messages):
            create(model="scripted", messages=messages, tools=env.tools)

        def tuned(messages):
            create(model="scripted", messages=[], extra_body={"messages": messages, "tools": env.tools})

        ways = {
            "runner": lambda: _evaluate(env, player, episodes),
            "plain loop": lambda: loop(plain),
            "tuned loop": lambda: loop(tuned),
        }
        times = [{name: seconds(way) for name, way in ways.items()} for _ in range(rounds)]
    return {name: TURNS * episodes / median(took[name] for took in times) for name in ways}


def memory(episodes):
    """The process's own megabytes, as the median around a tenth of the run, half of it and its end."""
    import searcharena

    env, samples = searcharena.load("context-1", tasks="builtin:email", max_examples=100), []

    def watch(folder, tally):
        if tally.episodes % (episodes // 100) == 0:
            samples.append(megabytes("RssAnon"))

    with _model("brief") as player:
        _evaluate(env, player, episodes, watch=watch)
    points = {"early": 10, "middle": 50, "late": 96}
    return {"episodes": episodes, **{name: median(samples[at - 2 : at + 3]) for name, at in points.items()}}
