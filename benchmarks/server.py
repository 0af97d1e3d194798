"""The server under load, beside a bare FastAPI WebSocket echo on the same index. Linux only.

python benchmarks/server.py [--chunks 100000] [--seconds 3] [--rounds 3] [--workers 1]
"""

import argparse
import asyncio
import http.client
import itertools
import json
import os
import resource
import socket
import statistics
import subprocess
import sys
import threading
import time
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import httpx
from websockets.asyncio.client import connect

import searcharena

SOCKETS = 64
EPISODES = 1000

Json = dict[str, Any]
Send = Callable[[str, Json], Awaitable[Json]]


def echo(index: str, port: int) -> None:
    """The peer: it sends each message back, and runs one tantivy query for every fourth."""
    import tantivy
    import uvicorn
    from fastapi import FastAPI, WebSocket

    from searcharena.corpus.manifest import SEARCH_FOLDER
    from searcharena.retrieval.lexical.words import terms

    opened, app = tantivy.Index.open(f"{index}/{SEARCH_FOLDER}/bm25"), FastAPI()
    schema, searcher = opened.schema, opened.searcher()

    @app.get("/health")
    async def health() -> None: ...

    @app.websocket("/ws")
    async def talk(websocket: WebSocket) -> None:
        await websocket.accept()
        turns = itertools.cycle([True, False, False, False])
        async for text in websocket.iter_text():
            if next(turns):
                words = terms(json.loads(text)["data"]["search"]["query"])
                either = [
                    (tantivy.Occur.Should, tantivy.Query.term_query(schema, "text", w, "freq")) for w in words
                ]
                searcher.search(tantivy.Query.boolean_query(either), 10, count=False)
            await websocket.send_text(text)

    uvicorn.run(app, port=port, log_level="warning", ws_per_message_deflate=False)


@contextmanager
def running(*arguments: str) -> Iterator[tuple[str, int]]:
    """A server's address and process id."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    variables = {**os.environ, "SEARCHARENA_TOKEN": ""}
    process = subprocess.Popen([sys.executable, *arguments, "--port", str(port)], env=variables)
    try:
        while True:
            try:
                httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False, timeout=60)
                break
            except httpx.TransportError:
                if process.poll() is not None:
                    sys.exit("The server stopped.")
                time.sleep(0.2)
        yield f"127.0.0.1:{port}", process.pid
    finally:
        process.terminate()
        process.wait()


def cpu_seconds(pid: int) -> float:
    """Of a process and its workers."""
    workers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    own = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(cpu_seconds, map(int, workers)))


def private_kilobytes(pid: int) -> float:
    """Resident memory less the mapped index, which all episodes share."""
    return int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0]) * 1.024


@asynccontextmanager
async def over_socket(address: str) -> AsyncIterator[Send]:
    options: Json = {"compression": None, "proxy": None, "ping_interval": None, "open_timeout": 120}
    async with connect(f"ws://{address}/ws", **options) as websocket:

        async def send(kind: str, data: Json) -> Json:
            await websocket.send(json.dumps({"type": kind, "data": data}))
            reply = json.loads(await websocket.recv())
            if reply["type"] == "error":
                raise RuntimeError(reply)
            return dict(reply["data"])

        yield send


def action(kind: str, **payload: Any) -> Json:
    return {"action_type": kind, kind: payload}


def script(queries: list[str]) -> Generator[Json, Json, None]:
    """For each query: search, read three hits, prune one. Then answer. An echo gets made-up ids."""
    ids = [f"0123456789abcdef_chunk_{n}" for n in range(3)]
    for query in queries:
        reply = yield action("search", query=query, top_k=10)
        if "observation" in reply:
            ids = [hit["chunk_id"] for hit in reply["observation"]["action_result"]["results"][:3]]
        yield action("read", chunk_ids=ids)
        yield action("prune", chunk_ids=ids[-1:])
    yield action("answer", answer=str(zlib.crc32(queries[-1].encode())), supporting_chunk_ids=ids[:-1])


def uncached(queries: list[str]) -> Iterator[str]:
    """The queries without end, each with a word that matches nothing, so that no cache has the result."""
    return (f"{query} x{os.urandom(6).hex()}" for query in itertools.cycle(queries))


async def play(send: Send, queries: list[str], before_answer: Callable[[], Any] | None = None) -> list[Json]:
    steps = script(queries)
    replies, move = [], next(steps)
    while True:
        if before_answer and move["action_type"] == "answer":
            await before_answer()
        replies.append(await send("step", move))
        if move["action_type"] == "answer":
            return replies
        move = steps.send(replies[-1])


async def load(
    server: tuple[str, int], queries: list[str], seconds: float, resets: bool
) -> tuple[float, float]:
    """Steps a second, and steps a second of the server's CPU. Resets take time but count as no step."""
    (address, pid), supply, steps = server, uncached(queries), 0

    async def player() -> None:
        nonlocal steps
        async with over_socket(address) as send:
            while time.perf_counter() < began + seconds:
                if resets:
                    await send("reset", {})
                played = await play(send, [next(supply)])
                steps += len(played)

    began, cpu = time.perf_counter(), cpu_seconds(pid)
    await asyncio.gather(*(player() for _ in range(SOCKETS)))
    return steps / (time.perf_counter() - began), steps / (cpu_seconds(pid) - cpu)


async def interleave(server: tuple[str, int], queries: list[str], searches: int) -> None:
    """Half the episodes on sockets and half over HTTP, all open at once; then the same, one by one."""
    address, pid = server
    plans = [[queries[(n + 7 * k) % len(queries)] for k in range(searches)] for n in range(EPISODES)]
    paused, used, local = asyncio.Barrier(EPISODES), [], threading.local()

    async def pause() -> None:
        if await paused.wait() == 0:
            used.append(private_kilobytes(pid))

    def post(path: str, body: Json) -> Json:
        if not hasattr(local, "connection"):
            local.connection = http.client.HTTPConnection(address, timeout=120)
        local.connection.request("POST", path, json.dumps(body).encode())
        return dict(json.load(local.connection.getresponse()))

    async def at_once(n: int) -> list[Json]:
        async def over_http(kind: str, data: Json) -> Json:
            body = data if kind == "reset" else {"action": data, "episode_id": str(n)}
            return await asyncio.to_thread(post, f"/{kind}", body)

        async with nullcontext(over_http) if n % 2 else over_socket(address) as send:
            await send("reset", {"seed": n, "episode_id": str(n)})
            return await play(send, plans[n], pause)

    before = private_kilobytes(pid)
    together = await asyncio.gather(*map(at_once, range(EPISODES)))

    same = 0
    async with over_socket(address) as send:
        for n in range(EPISODES):
            await send("reset", {"seed": n, "episode_id": str(n)})
            same += await play(send, plans[n]) == together[n]
    print(f"{same:,} of {EPISODES:,} interleaved episodes got exactly the replies that they get one by one.")
    print(f"An episode idle after {3 * searches} steps takes {(used[0] - before) / EPISODES:.0f} kB.")


async def beside_a_slow_request(address: str, queries: list[str]) -> None:
    async with over_socket(address) as send, httpx.AsyncClient(trust_env=False, timeout=120) as client:

        async def episode_ms(query: str) -> float:
            began = time.perf_counter()
            await send("reset", {})
            await play(send, [query])
            return 1000 * (time.perf_counter() - began)

        supply, beside = uncached(queries), []
        alone = [await episode_ms(next(supply)) for _ in range(100)]
        batch, began = {"queries": list(itertools.islice(supply, 3000))}, time.perf_counter()
        slow = asyncio.create_task(client.post(f"http://{address}/retrieve", json=batch))
        while not slow.done():
            beside.append(await episode_ms(next(supply)))
        slow.result().raise_for_status()
    print(
        f"During one /retrieve of 3,000 queries ({time.perf_counter() - began:.1f} s), {len(beside)} "
        f"episodes took a median of {statistics.median(beside):.1f} ms and at most {max(beside):.0f} ms. "
        f"Alone, the median is {statistics.median(alone):.1f} ms."
    )


def main(chunks: int, seconds: float, rounds: int, workers: int) -> None:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    sample = searcharena.load("search-rl", tasks="builtin:email?documents=1500&tasks=1").corpus
    documents = max(round(1.02 * chunks * sample.num_documents / sample.num_chunks), 3000)
    source = f"builtin:email?documents={documents}&tasks=300"
    env: Any = searcharena.load("search-rl", tasks=source)
    mixes = {
        "One fact": [fact.lead for task in env.tasks for fact in task.facts],
        "Whole question": [task.question for task in env.tasks],
    }
    print(f"{env.corpus.num_chunks:,} chunks, {SOCKETS} sockets, {os.cpu_count()} cores with the clients.")
    serve = ("-m", "searcharena", "serve", "--tasks", source)
    with (
        running(*serve, "--workers", str(workers)) as ours,
        running(__file__, "--echo", str(env.corpus.path)) as bare,
    ):
        print(
            "| Queries | Mean words | Steps a second | Bare echo | Ratio | Ratio by CPU time |\n"
            + "|---" * 6
            + "|"
        )
        for name, queries in mixes.items():
            runs = [
                (
                    *asyncio.run(load(ours, queries, seconds, True)),
                    *asyncio.run(load(bare, queries, seconds, False)),
                )
                for _ in range(rounds)
            ]
            rate, by_cpu, bare_rate, bare_by_cpu = map(statistics.median, zip(*runs, strict=True))
            words = statistics.mean(len(query.split()) for query in queries)
            ratios = f"{rate / bare_rate:.2f} | {by_cpu / bare_by_cpu:.2f}"
            print(f"| {name} | {words:.0f} | {rate:,.0f} | {bare_rate:,.0f} | {ratios} |", flush=True)
        asyncio.run(beside_a_slow_request(ours[0], mixes["Whole question"]))
    with running(*serve) as fresh:
        asyncio.run(interleave(fresh, mixes["One fact"], searches=6))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--chunks", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=1, help="of our server; the echo has one")
    parser.add_argument("--echo", help=argparse.SUPPRESS)
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.echo:
        echo(args.echo, args.port)
    else:
        main(args.chunks, args.seconds, args.rounds, args.workers)
