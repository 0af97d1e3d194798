import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosedOK, InvalidStatus

from tests.server.support import SEARCH, action, solve

OBSERVATION = """question context_chunks context_token_count context_token_budget budget_usage_percent
budget_warning action_result action_type step_count max_steps queries_issued chunks_seen_count"""
SUMMARY = "chunk_id document_id title snippet score token_count"
RESULTS = {
    "search": "query results total_found",
    "read": "chunks tokens_added budget_exceeded chunks_truncated invalid_ids",
    "prune": "chunks_removed tokens_freed invalid_ids",
    "answer": """answer_submitted final_reward trajectory_recall output_recall output_precision f_beta
    beta_used answer_correct answer_found_in_context f_beta_reward trajectory_reward answer_reward
    turn_penalty prune_penalty pre_penalty_reward""",
}


def test_an_episode_over_http_has_the_promised_fields(starter):
    first = starter.reset(task_id=starter.env.tasks[0].id)
    assert (first["reward"], first["done"], first["observation"]["action_result"]) == (None, False, None)

    def step(move):
        reply = starter.step(move).json()
        assert list(reply) == ["observation", "reward", "done", "metadata"]
        assert list(reply["observation"]) == OBSERVATION.split()
        assert list(reply["observation"]["action_result"]) == RESULTS[move["action_type"]].split()
        assert reply["reward"] == (2.0 if reply["done"] else 0.0)
        return reply["observation"]

    hits = step(SEARCH)["action_result"]["results"][:2]
    assert list(hits[0]) == SUMMARY.split()
    read = step(action("read", chunk_ids=[hit["chunk_id"] for hit in hits]))
    assert read["context_chunks"] == hits
    chunk = read["action_result"]["chunks"][0]
    assert list(chunk) == ["chunk_id", "document_id", "content", "token_count", "metadata"]
    assert chunk["token_count"] == -(-len(chunk["content"]) // 4)
    pruned = step(action("prune", chunk_ids=[hits[1]["chunk_id"]]))
    assert pruned["context_token_count"] == chunk["token_count"]
    assert pruned["budget_usage_percent"] == pytest.approx(100 * chunk["token_count"] / 32768)
    assert pruned["queries_issued"] == [SEARCH["search"]["query"]]
    assert step(action("answer", answer=2012))["action_result"]["answer_submitted"] == "2012"
    assert starter.http.get("/state").json() == {
        "episode_id": first["metadata"]["episode_id"],
        "step_count": 4,
    }


@pytest.mark.parametrize("reward", ["default", "strict"])
def test_the_parts_of_the_reward_add_up_and_match_an_episode_in_process(serve, reward):
    served = serve({"reward": reward, "max_steps": 4, "use_beta_schedule": True})
    served.reset(training_step=6000)
    local = served.env.start(served.env.tasks[0], training_step=6000)
    ids = local.call("search", SEARCH["search"]).chunk_ids[:2]
    local.call("read", {"chunk_ids": ids})
    local.call("answer", {"answer": "2012", "supporting_chunk_ids": ids})
    for step in local.steps:
        reply = served.step(action(step.tool, **step.arguments)).json()
    result = reply["observation"]["action_result"]
    earned = result["f_beta_reward"] + result["trajectory_reward"] + result["answer_reward"]
    assert earned == pytest.approx(result["pre_penalty_reward"])
    assert earned - result["turn_penalty"] - result["prune_penalty"] == pytest.approx(reply["reward"])
    assert reply["reward"] == result["final_reward"] == local.score().reward > 0
    assert (result["beta_used"], reply["metadata"]["metrics"]) == (3, local.score().metrics)


def test_a_mistake_is_a_result_and_the_step_limit_ends_the_episode(serve):
    served = serve({"max_steps": 2})
    served.reset()
    mistaken = served.step(action("search", query=" ")).json()["observation"]
    assert (list(mistaken["action_result"]), mistaken["queries_issued"]) == (["error"], [])
    last = served.step(SEARCH).json()
    assert (last["done"], last["reward"], last["metadata"]["stop"]) == (True, 0.0, "turn_limit")


def test_the_order_of_tasks(serve):
    served = serve()
    ids = [task.id for task in served.env.tasks]
    with served.socket() as one, served.socket() as other:
        assert [one("reset")["metadata"]["task_id"] for _ in range(len(ids) + 1)] == [*ids, ids[0]]
        assert other("reset")["metadata"]["task_id"] == ids[0]
        assert served.http.post("/reset").json()["metadata"]["task_id"] == ids[0]
        for choice in [{"seed": 7}, {"seed": 0}, {"task_id": ids[5]}]:
            replies = [one("reset", choice), other("reset", choice), served.reset(**choice)]
            assert len({reply["metadata"]["task_id"] for reply in replies}) == 1
    assert served.reset()["metadata"]["task_id"] == ids[1]
    assert len({served.reset(seed=seed)["metadata"]["task_id"] for seed in range(20)}) > 10


def test_difficulty_by_name_and_by_schedule(serve):
    served = serve({"use_difficulty_schedule": True})
    levels = {task.id: task.difficulty for task in served.env.tasks}
    with served.socket() as socket:

        def hard(**request):
            return sum(levels[socket("reset", request)["metadata"]["task_id"]] == "hard" for _ in range(40))

        assert hard(difficulty="Hard") == hard(difficulty="hard", seed=1) == 40
        assert hard(training_step=0) < 10 and hard(training_step=10_000) > 28


def test_a_bare_step_goes_to_the_last_bare_reset(starter):
    earlier, bare = starter.reset()["metadata"]["episode_id"], starter.reset()["metadata"]["episode_id"]
    starter.reset(episode_id="named")
    assert starter.step(SEARCH).json()["metadata"]["episode_id"] == bare
    states = [starter.http.get("/state", params={"episode_id": e}).json() for e in (earlier, bare, "named")]
    assert [state["step_count"] for state in states] == [0, 1, 0]


def test_a_sockets_episode_is_out_of_reach(starter):
    with starter.socket() as socket, starter.socket() as other:
        assert socket("state") == {"episode_id": None, "step_count": 0}
        socket("reset", {"episode_id": "mine"})
        assert starter.step(SEARCH, "mine").status_code == 404
        starter.reset(episode_id="mine", seed=1)
        other("reset", {"episode_id": "mine", "seed": 2})
        assert solve(lambda move: socket("step", move))["reward"] == 2.0
        assert socket("state") == {"episode_id": "mine", "step_count": 3}
        socket.connection.send('{"type": "close"}')
        with pytest.raises(ConnectionClosedOK):
            socket.connection.recv(30)


def test_racing_steps_on_one_episode_take_turns(starter):
    starter.reset(episode_id="race")
    with ThreadPoolExecutor(8) as pool:
        move = action("search", query="born in the city", top_k=1)
        responses = list(pool.map(lambda _: starter.step(move, "race"), range(24)))
    taken = [response.json()["observation"] for response in responses if response.status_code == 200]
    assert sorted(observation["step_count"] for observation in taken) == list(range(1, 21))
    hits = [hit["chunk_id"] for observation in taken for hit in observation["action_result"]["results"]]
    assert len(hits) == len(set(hits)) > 5


def test_descriptions(starter):
    get = starter.http.get
    assert get("/health").json() == {"status": "healthy"}
    assert list(get("/schema").json()) == ["action", "observation", "state"]
    assert list(get("/schema").json()["observation"]["properties"]) == OBSERVATION.split()
    assert {"name": "search-rl", "tasks": 30, "max_episodes": 10_000}.items() <= get(
        "/metadata"
    ).json().items()
    api = get("/openapi.json")
    named = set(re.findall(r"#/components/schemas/(\w+)", api.text))
    assert {"StepRequest", "SearchAction"} <= named <= set(api.json()["components"]["schemas"])


def test_one_id_needs_no_list(starter):
    starter.reset(episode_id="one-id", task_id=starter.env.tasks[0].id)
    found = starter.step(SEARCH, "one-id").json()["observation"]["action_result"]["results"]
    starter.step(action("read", chunk_ids=found[0]["chunk_id"]), "one-id")
    assert starter.step(action("answer", answer="2012"), "one-id").json()["reward"] == pytest.approx(2.0)


def test_labels_are_shown_only_after_the_end(starter):
    task = starter.env.tasks[1]
    review = {"url": "/web/review", "params": {"episode_id": "review"}}
    assert task.answers[0] not in str(starter.reset(episode_id="review", task_id=task.id))
    assert task.answers[0] not in starter.http.get("/web/tasks").text
    assert starter.http.get(**review).status_code == 409
    starter.step(action("answer", answer=""), "review")
    assert [fact["fate"] for fact in starter.http.get(**review).json()["facts"]] == ["NEVER_RETRIEVED"] * 2


def test_a_token_guards_every_route_but_health(serve):
    served = serve(token="open sesame")
    bearer = {"Authorization": "Bearer open sesame"}
    paths = served.http.get("/openapi.json", headers=bearer).json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    routes += [("get", path) for path in ("/openapi.json", "/web", "/web/tasks", "/web/playground.js")]
    for method, path in routes:
        for wrong in ({}, {"Authorization": "Bearer open"}, {"Authorization": b"Basic \xe9"}):
            status = served.http.request(method, path, headers=wrong).status_code
            assert status == (200 if path == "/health" else 401), path
        assert served.http.request(method, path, headers=bearer).status_code != 401
    assert served.http.get("/web", auth=("anyone", "open sesame")).status_code == 200
    with pytest.raises(InvalidStatus), served.socket():
        pass
    with served.socket(additional_headers=bearer) as socket:
        assert socket("reset")["done"] is False


def test_other_sites_pages_are_kept_out(starter):
    assert starter.http.post("/reset", headers={"Origin": "https://example.invalid"}).status_code == 403
    with pytest.raises(InvalidStatus), starter.socket(origin="https://example.invalid"):
        pass
    with starter.socket(origin=starter.url) as socket:
        assert socket("reset")["done"] is False
