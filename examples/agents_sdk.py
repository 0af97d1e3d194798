"""An agent written with the OpenAI Agents SDK: `pip install openai-agents`.

MODEL=NAME OPENAI_BASE_URL=URL OPENAI_API_KEY=KEY searcharena eval --agent examples/agents_sdk.py:play
"""

import os

import agents
import openai
from agents.run import CallModelData, ModelInputData

from searcharena import Episode, Fault

agents.set_tracing_disabled(True)  # or the SDK uploads every transcript
model = agents.OpenAIChatCompletionsModel(os.environ["MODEL"], openai.AsyncOpenAI())


def sdk_tool(episode: Episode, function: dict) -> agents.FunctionTool:
    async def call(context, arguments: str) -> str:
        return "The episode has ended." if episode.done else episode.call(function["name"], arguments).text

    return agents.FunctionTool(
        function["name"], function["description"], function["parameters"], call, strict_json_schema=False
    )


async def play(episode: Episode) -> str | None:
    def without_pruned_text(data: CallModelData) -> ModelInputData:
        """The SDK keeps a history of its own, so each result is replaced by what is left of it."""
        results = (message["content"] for message in episode.messages() if message["role"] == "tool")
        items = [
            {**item, "output": next(results)} if item.get("type") == "function_call_output" else item
            for item in data.model_data.input
        ]
        return ModelInputData(items, data.model_data.instructions)

    agent = agents.Agent(
        name="searcher",
        model=model,
        instructions=episode.env.system_prompt,
        tools=[sdk_tool(episode, tool["function"]) for tool in episode.tools],
        tool_use_behavior=lambda context, results: agents.ToolsToFinalOutputResult(episode.done, ""),
    )
    config = agents.RunConfig(call_model_input_filter=without_pruned_text)
    try:
        result = await agents.Runner.run(
            agent, episode.task.question, max_turns=episode.env.max_turns, run_config=config
        )
    except (agents.MaxTurnsExceeded, agents.ModelBehaviorError):
        return None  # the model's own failure, so the episode is scored as it stands
    except openai.APIError as error:
        if isinstance(error, openai.BadRequestError) and episode.steps:
            return None  # so is a history that it made too long or unreadable
        raise Fault(f"The model server failed: {type(error).__name__}") from error
    return result.final_output
