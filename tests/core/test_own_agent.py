import asyncio

import pytest

import searcharena
from searcharena import Fault, UsageError
from tests.core.capitals import Capitals, oracle
from tests.support import read_jsonl


def acts(episode):
    episode.act({"role": "assistant", "content": oracle(episode)})


async def waits(episode):
    await asyncio.sleep(0)
    return oracle(episode)


def answers_twice(episode):
    acts(episode)
    return "Arusha"


def gives_up(episode):
    episode.call("countries")


def overruns(episode):
    while True:
        episode.call("countries")


def loses_its_model(episode):
    raise Fault("The model server is down")


def in_a_framework(agent):
    def play(episode):
        try:
            agent(episode)
        except Exception as error:
            raise RuntimeError("Error running tool") from error

    return play


@pytest.mark.parametrize(
    ("agent", "stop", "reward"),
    [
        (oracle, "replied", 1),
        ("oracle", "replied", 1),
        (acts, "replied", 1),
        (waits, "replied", 1),
        (answers_twice, "replied", 1),
        (gives_up, "abandoned", 0),
        (overruns, "turn_limit", 0),
        (in_a_framework(overruns), "turn_limit", 0),
        (loses_its_model, "fault", None),
        (in_a_framework(loses_its_model), "fault", None),
    ],
)
def test_every_way_that_an_agent_ends_is_recorded(tmp_path, agent, stop, reward):
    run = searcharena.evaluate(Capitals(), agent, tmp_path, rollouts=2, concurrency=3)
    assert [(record["stop"], record["reward"]) for record in run.records()] == [(stop, reward)] * 6


def test_a_bug_in_an_agent_is_not_scored(tmp_path):
    with pytest.raises(ZeroDivisionError):
        searcharena.evaluate(Capitals(), lambda episode: 1 / 0, tmp_path)


def test_async_agents_share_a_loop_even_when_the_caller_has_one(tmp_path):
    loops = set()

    async def play(episode):
        loops.add(asyncio.get_running_loop())

    async def notebook():
        searcharena.evaluate(Capitals(), play, tmp_path)

    asyncio.run(notebook())
    assert len(loops) == 1


@pytest.mark.parametrize("name", ["capitals:oracle", "capitals.py:oracle"])
def test_an_agent_is_found_from_the_current_folder(cli, own_folder, name):
    assert cli("eval", "capitals:Capitals", "--agent", name, "-n", 2, "--out", "run").returncode == 0
    assert [row["reward"] for row in read_jsonl(own_folder / "run/episodes.jsonl")] == [1, 1]


def test_a_run_resumes_only_with_its_own_agent(tmp_path):
    searcharena.evaluate(Capitals(), oracle, tmp_path)
    with pytest.raises(UsageError, match="agent"):
        searcharena.evaluate(Capitals(), gives_up, tmp_path, resume=True)
