"""What a five-turn context-1 rollout costs in verifiers 0.4, beside a harness whose tools do nothing.

    python benchmarks/hosts.py        (needs verifiers 0.4)

Both run in this process, in turns, against one scripted model in another process. Ours searches, reads,
prunes, searches and submits. The peer gets the same prompt, tool schemas and replies, answers every call with
"ok", and keeps one HTTP session for all its rollouts.
"""

import argparse
import asyncio
import json
import multiprocessing
import statistics
import sys
import time
import types

import aiohttp
import verifiers.v1 as vf
from aiohttp import web
from verifiers.v1.clients import EvalClientConfig, ModelContext
from verifiers.v1.runtimes import ProgramResult
from verifiers.v1.utils.loaders import load_environment, resolve_env_config

import searcharena

TASKS = "builtin:email"
TURNS = 5


def scripts(env):
    """Five replies for each question."""
    replies = {}
    for task in env.tasks:
        episode = env.start(task)
        first, second, *others = episode.call("search_corpus", {"query": task.question}).chunk_ids
        episode.call("read_document", {"doc_id": first})
        episode.call("prune_chunks", {"doc_ids": others})
        episode.call("search_corpus", {"query": task.facts[-1].lead})
        episode.call("submit_answer", {"answer": "unknown", "supporting_doc_ids": [first, second]})
        replies[task.question] = [step.message for step in episode.steps]
    return replies


def serve(replies, pipe):
    async def complete(request):
        messages = (await request.json())["messages"]
        message = replies[messages[1]["content"]][sum(m["role"] == "assistant" for m in messages)]
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
        head = {"id": "scripted", "object": "chat.completion", "created": 0, "model": "scripted"}
        return web.json_response({**head, "choices": [choice]})

    async def main():
        app = web.Application()
        app.router.add_post("/v1/chat/completions", complete)
        await (runner := web.AppRunner(app)).setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        pipe.send(runner.addresses[0][1])
        await asyncio.Event().wait()

    asyncio.run(main())


def add_peer(env, session):
    """Registers the taskset `no-op`."""

    class Task(vf.Task[vf.TaskData]):
        @vf.reward
        async def reward(self, trace):
            return 0.0

    class Taskset(vf.Taskset[Task, vf.TasksetConfig]):
        def load(self):
            return [Task(vf.TaskData(prompt=t.question, system_prompt=env.system_prompt)) for t in env.tasks]

    class Harness(vf.Harness[vf.HarnessConfig]):
        APPENDS_SYSTEM_PROMPT, EXECUTES_CODE, NEEDS_CONTAINER = True, False, False

        async def launch(self, ctx, trace, runtime, endpoint, secret, mcp_urls, data):
            messages = [
                {"role": "system", "content": data.system_prompt},
                {"role": "user", "content": data.prompt},
            ]
            for _ in range(TURNS):
                body = json.dumps({"model": ctx.model, "messages": messages, "tools": env.tools})
                headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}
                async with session.post(
                    f"{endpoint}/chat/completions", data=body, headers=headers
                ) as response:
                    reply = (await response.json())["choices"][0]["message"]
                messages += [
                    reply,
                    {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": "ok"},
                ]
            return ProgramResult(exit_code=0, stdout="", stderr="")

    module = sys.modules["no_op"] = types.ModuleType("no_op")
    vars(module).update(Taskset=Taskset, Harness=Harness, __all__=["Taskset", "Harness"])


async def cost(host, context, count, concurrency):
    """Milliseconds a rollout: on the clock, and of this process's CPU."""
    tasks, gate = list(host.taskset.take(count)), asyncio.Semaphore(concurrency)
    wall, cpu = time.perf_counter(), time.process_time()
    episodes = await asyncio.gather(*(host.run_slot(host.slots(task)[0], context, gate) for task in tasks))
    spent = time.perf_counter() - wall, time.process_time() - cpu
    assert all(episode.ok and episode.traces[0].num_turns == TURNS for episode in episodes)
    return [1000 * seconds / count for seconds in spent]


async def compare(env, port, options):
    client = EvalClientConfig(base_url=f"http://127.0.0.1:{port}/v1", api_key_var="NO_KEY")
    context = ModelContext(client=client, model="scripted", sampling=vf.SamplingConfig())
    async with aiohttp.ClientSession() as session:
        add_peer(env, session)
        local = {"runtime": {"type": "subprocess"}}
        ours = load_environment(resolve_env_config({"taskset": {"id": "context-1", "tasks": TASKS}}))
        peer = load_environment(resolve_env_config({"taskset": {"id": "no-op"}, "agent": local}))
        async with ours.serving(), peer.serving():
            print(f"Medians of {options.rounds} rounds of {options.rollouts} rollouts, in ms a rollout.")
            print("| At once | Measure | context-1 | No-op tools | Ratio |\n|---|---|---|---|---|")
            for concurrency in (1, 32):
                rounds = [
                    [await cost(host, context, options.rollouts, concurrency) for host in (ours, peer)]
                    for _ in range(options.rounds + 1)
                ][1:]
                for at, measure in enumerate(("clock", "CPU")):
                    a, b = (statistics.median(pair[side][at] for pair in rounds) for side in (0, 1))
                    print(f"| {concurrency} | {measure} | {a:.1f} | {b:.1f} | {a / b:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rollouts", type=int, default=64, choices=range(1, 101), metavar="1..100")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    env = searcharena.load("context-1", tasks=TASKS)
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(scripts(env), theirs), daemon=True).start()
    asyncio.run(compare(env, ours.recv(), options))
