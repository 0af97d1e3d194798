import ast
import json
import sys

import pytest

import searcharena
from searcharena import Fault, envs
from searcharena.envs.shared.corpus_env import CorpusEnv
from searcharena.hosts.common import load_splits
from searcharena.hosts.trl import Arena
from searcharena.runs.folder import Run
from tests.core.capitals import Capitals, oracle
from tests.support import ROOT, calls, read_jsonl, says

STINGY = """
from searcharena import Score
from searcharena.envs.context_1.env import Context1

class Stingy(Context1):
    def score(self, episode):
        return Score(0.123, super().score(episode).metrics)
"""


def rewards(folder):
    return [row["reward"] for row in read_jsonl(folder / "episodes.jsonl")]


def succeeds(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_one_file_gets_every_command(cli, own_folder):
    succeeds(cli("eval", "capitals:Capitals", "--agent", "oracle", "--out", "run"))
    assert rewards(own_folder / "run") == [1, 1, 1]
    assert {"oracle", "guess", "silent"} <= set(succeeds(cli("audit", "capitals:Capitals")).split())
    succeeds(cli("view", "run"))
    assert "What is the capital of Peru?" in (own_folder / "run/report.html").read_text(encoding="utf-8")
    succeeds(cli("rescore", "run", "--env", "capitals:Capitals", "-a", '{"weight": 0.5}', "--out", "half"))
    assert rewards(own_folder / "half") == [0.5, 0.5, 0.5]
    succeeds(cli("export", "run", "--out", "sft.jsonl"))
    answers = [row["messages"][-1]["content"] for row in read_jsonl(own_folder / "sft.jsonl")]
    assert answers == ["Dodoma", "Helsinki", "Lima"]


def test_one_file_gets_trl(own_folder):
    arena = Arena(load_splits("capitals:Capitals", {"weight": 0.5}))
    rollout, arguments = arena.environment_factory(), {"country": {"name": "Tanzania"}}
    rollout.reset(task_id="Tanzania", split="train", position=0)
    transcripts = [[calls(("look_up", arguments)), says(answer)] for answer in ("Dodoma", "Arusha")]
    assert arena.reward(transcripts, [rollout, rollout]) == [0.5, 0]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("capitals:Capitals", "has no heuristic"),
        ("capitals:Nothing", "has no 'Nothing'"),
        ("nowhere:Capitals", "Can't import 'nowhere'"),
        ("capitals:ATLAS", "is not a subclass"),
        ("searcharena:Env", "must define make_tools, max_turns, score, tasks"),
    ],
)
def test_what_cannot_be_played_is_a_usage_error(cli, own_folder, name, words):
    done = cli("eval", name)
    assert done.returncode == 2
    assert words in " ".join(done.stderr.split())


def test_an_environment_is_not_named_after_a_parent_that_states_no_name():
    class Towns(Capitals):
        pass

    class Graded(CorpusEnv):
        pass

    class Stingy(envs.env_type("context-1")):
        pass

    assert [Towns.name, Graded.name, Stingy.name] == ["Towns", "Graded", "context-1"]


@pytest.mark.parametrize("field", ["env_class", "env", "config"])
def test_opening_a_run_never_imports_the_code_that_it_names(cli, own_folder, field):
    (own_folder / "stranger.py").write_text("open('imported', 'w').close()\n")
    searcharena.evaluate(searcharena.load("context-1", tasks="builtin:starter", max_examples=2), out="run")
    summary = Run("run").summary
    config = {**summary["config"], "retriever": "stranger:search", "grader": "stranger:grade"}
    summary |= {field: config if field == "config" else "stranger:Env", "agent": {"name": "stranger:play"}}
    (own_folder / "run/summary.json").write_text(json.dumps(summary))

    succeeds(cli("view", "run"))
    succeeds(cli("compare", "run", "run"))
    succeeds(cli("export", "run", "--out", "sft.jsonl"))
    assert cli("rescore", "run", "--out", "again").returncode == (0 if field == "config" else 2)
    assert "stranger" not in sys.modules
    assert not (own_folder / "imported").exists()


def test_a_subclass_is_rescored_by_its_own_rules(cli, own_folder):
    (own_folder / "stingy.py").write_text(STINGY)
    succeeds(cli("eval", "stingy:Stingy", "--tasks", "builtin:starter", "-n", 2, "--out", "run"))
    refused = cli("rescore", "run", "--out", "again")
    assert refused.returncode == 2
    assert "--env" in refused.stderr
    succeeds(cli("rescore", "run", "--env", "stingy:Stingy", "--out", "again"))
    assert rewards(own_folder / "again") == [0.123, 0.123]


def test_a_fault_in_score_costs_one_episode_and_is_retried(tmp_path):
    class Flaky(Capitals):
        down = True

        def score(self, episode):
            if self.down and episode.task.id == "Finland":
                raise Fault("The checker is down")
            return super().score(episode)

    env = Flaky()
    assert searcharena.evaluate(env, oracle, tmp_path).summary["faults"] == 1
    assert rewards(tmp_path) == [1, None, 1]
    env.down = False
    searcharena.evaluate(env, oracle, tmp_path, resume=True)
    assert rewards(tmp_path) == [1, 1, 1]


def test_enums_and_nested_arguments_are_written_out_in_the_schema():
    look_up, countries = (tool["function"]["parameters"] for tool in Capitals().tools)
    assert look_up["properties"] == {
        "country": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
        "spelling": {"type": "string", "enum": ["plain", "upper"]},
    }
    assert countries == {"type": "object", "properties": {}, "required": []}


@pytest.mark.parametrize(
    ("tool", "arguments", "start"),
    [
        ("look_up", {"country": {"name": "Peru"}, "spelling": "upper"}, "LIMA"),
        ("look_up", {"country": {"name": "Peru"}, "spelling": "loud"}, "Error: spelling: Input should be"),
        ("look_up", {"country": {}}, "Error: country.name: Field required"),
        ("look_up", {"country": "Peru"}, "Error: country: Input should be"),
        *(("countries", nothing, "Tanzania") for nothing in (None, "", {}, "{}")),
    ],
)
def test_such_tools_take_calls_and_explain_mistakes(tool, arguments, start):
    env = Capitals()
    assert env.start(env.tasks[0]).call(tool, arguments).text.startswith(start)


def is_a_built_in(node, names):
    return any(
        getattr(part, attribute, None) in names
        for part in ast.walk(node)
        for attribute in ("id", "attr", *(["value"] if isinstance(part, ast.Constant) else []))
    )


def lines_that_test_an_environment(source):
    classes = {kind.__name__ for name in envs.ENVS for kind in envs.env_type(name).__mro__}
    names = {*envs.ENVS, *classes} - {"Env", "ABC", "object"}
    found = []
    for node in ast.walk(ast.parse(source)):
        checks_class = isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass")
        tests = checks_class or isinstance(node, ast.Compare | ast.pattern)
        if tests and is_a_built_in(node, names):
            found.append(node.lineno)
    return found


def test_no_host_tests_an_environments_class_or_name():
    for line in ("isinstance(env, CorpusEnv)", "env.name in ('graphwalks',)", "type(env) is envs.Context1"):
        assert lines_that_test_an_environment(line) == [1]
    for package in ("hosts", "runs", "server", "cli"):
        for path in (ROOT / "src/searcharena" / package).rglob("*.py"):
            assert not lines_that_test_an_environment(path.read_text(encoding="utf-8")), path


KEYED = """
from capitals import Capitals

class Settings(Capitals.config_type):
    {name}: str

class Keyed(Capitals):
    config_type = Settings
"""


@pytest.mark.parametrize("name", ["api_key", "serper_api_key", "token", "db_password"])
def test_a_key_among_the_settings_stays_out_of_the_run(cli, own_folder, name):
    (own_folder / f"with_{name}.py").write_text(KEYED.format(name=name))
    env, given = f"with_{name}:Keyed", json.dumps({name: "hush-0451"})
    play = ["eval", env, "--agent", "oracle", "--out", "run", "-a"]
    succeeds(cli(*play, given))
    succeeds(cli(*play, json.dumps({name: "a-new-key"}), "--resume"))
    succeeds(cli("view", "run"))
    assert f"doesn't store {name}" in cli("rescore", "run", "--env", env, "--out", "again").stderr
    succeeds(cli("rescore", "run", "--env", env, "-a", given, "--out", "again"))
    assert rewards(own_folder / "again") == [1, 1, 1]
    stored = b"".join(path.read_bytes() for run in ("run", "again") for path in (own_folder / run).iterdir())
    assert b"hush-0451" not in stored
    assert b"a-new-key" not in stored
