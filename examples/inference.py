"""A baseline agent: any OpenAI-compatible model plays `search-rl` through a server.

    searcharena serve &
    python examples/inference.py -m MODEL -b http://localhost:11434/v1 -n 5

A model's mistake goes back to the model. If the model's server or the environment's fails, this stops
with an error and prints no mean: it never makes up an action, and never scores a failure as 0.
"""

import argparse
import json
import os
import sys
from statistics import mean
from typing import Any

import openai

from searcharena import Fault, SearchAction, SearchEnv, UsageError

SYSTEM = """\
Answer the question from a corpus. Search for one fact at a time; snippets are free. Read a chunk to bring \
it into your context, and prune the chunks that you don't need. Finish within {steps} calls by calling \
answer with a short answer and the ids of the chunks in your context that support it."""


def tool(name: str, description: str, **properties: dict[str, Any]) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


TEXT, IDS = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
TOOLS = [
    tool("search", "Find chunks by plain words.", query=TEXT, top_k={"type": "integer"}),
    tool("read", "Bring chunks from search results into your context.", chunk_ids=IDS),
    tool("prune", "Remove chunks from your context.", chunk_ids=IDS),
    tool("answer", "Finish with a short answer and its evidence.", answer=TEXT, supporting_chunk_ids=IDS),
]


def play(env: SearchEnv, client: openai.OpenAI, model: str) -> tuple[str, float]:
    """Play the next task. Returns its id and the reward."""
    obs = env.reset()
    history: list[dict[str, Any]] = [
        {"role": "system", "content": SYSTEM.format(steps=obs.max_steps)},
        {"role": "user", "content": obs.question},
    ]
    # The server takes no step for an action that it refuses, so the turns need a limit of their own.
    for _ in range(2 * obs.max_steps):
        held = {chunk.chunk_id for chunk in obs.context_chunks}
        messages: Any = [shown(message, held) for message in history]
        completion = client.chat.completions.create(model=model, messages=messages, tools=TOOLS)
        if not getattr(completion, "choices", None):
            raise Fault("The model's server sent no choices.")
        choice = completion.choices[0]
        if not choice.message.tool_calls:
            if choice.finish_reason != "stop" or not choice.message.content:
                raise Fault(f"The model gave no call and no whole answer ({choice.finish_reason}).")
            obs = env.step(SearchAction.make_answer(choice.message.content.split("</think>")[-1].strip()))
        history.append(choice.message.model_dump(include={"role", "content", "tool_calls"}))
        for call in choice.message.tool_calls or ():
            name = call.function.name
            try:
                obs = env.step({"action_type": name, name: json.loads(call.function.arguments)})
                status = {"context_tokens": obs.context_token_count, "warning": obs.budget_warning}
                result = {**(obs.action_result or {}), **status}
            except (json.JSONDecodeError, UsageError) as mistake:
                result = {"error": str(mistake)}
            history.append({"role": "tool", "tool_call_id": call.id, "content": result})
            if obs.done:
                break
        if obs.done:
            return obs.metadata["task_id"], obs.reward
    raise Fault(f"The model made no valid call in most of its {2 * obs.max_steps} turns.")


def shown(message: dict[str, Any], held: set[str]) -> dict[str, Any]:
    """A message as the model sees it: pruned chunks are gone from the results that brought them."""
    if message["role"] != "tool":
        return message
    result = dict(message["content"])
    if "chunks" in result:
        result["chunks"] = [chunk for chunk in result["chunks"] if chunk["chunk_id"] in held]
    return {**message, "content": json.dumps(result, ensure_ascii=False)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-m", "--model", required=True)
    parser.add_argument("-b", "--base-url", default=os.environ.get("OPENAI_BASE_URL"), help="the model's")
    parser.add_argument("-k", "--key-var", default="OPENAI_API_KEY", help="the variable that holds the key")
    parser.add_argument("-n", "--episodes", type=int, default=3)
    parser.add_argument("--env-url", default="http://localhost:8000")
    args = parser.parse_args()
    key = os.environ.get(args.key_var)
    if not key and not args.base_url:
        parser.error("set the key's variable (-k), or give a local server's address (-b)")
    if args.episodes < 1:
        parser.error("-n must be 1 or more")

    client, rewards = openai.OpenAI(base_url=args.base_url, api_key=key or "none"), []
    try:
        with SearchEnv(args.env_url, token=os.environ.get("SEARCHARENA_TOKEN")) as env:
            for _ in range(args.episodes):
                task_id, reward = play(env, client, args.model)
                rewards.append(reward)
                print(f"{task_id}  {reward:.3f}", flush=True)
    except (openai.OpenAIError, Fault, UsageError) as error:
        problem = f"{type(error).__name__}: {error}"
        sys.exit(f"Episode {len(rewards) + 1} failed. {problem.replace(key, '***') if key else problem}")
    print(f"Mean reward over {len(rewards)} episodes: {mean(rewards):.3f}")


if __name__ == "__main__":
    main()
