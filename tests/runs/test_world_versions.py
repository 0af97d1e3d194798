import json

import pytest

import searcharena
from searcharena.core.errors import UsageError
from searcharena.runs.world_versions import with_versions

BARE = "builtin:web?documents=150&tasks=2"


@pytest.mark.parametrize(
    ("config", "tasks"),
    [
        ({"tasks": "builtin:email"}, "builtin:email?version=1"),
        ({"tasks": "Builtin:Email?seed=3"}, "Builtin:Email?seed=3&version=1"),
        ({"tasks": "builtin:email?version=2"}, "builtin:email?version=2"),
        ({"tasks": None, "use_hf_dataset": False}, "builtin:web?version=1"),
        ({"tasks": "builtin:starter"}, "builtin:starter"),
        ({"tasks": "tasks.jsonl"}, "tasks.jsonl"),
    ],
)
def test_only_a_world_with_no_version_is_given_one(config, tasks):
    assert with_versions(config, 1)["tasks"] == tasks


def as_an_earlier_releases(folder):
    """A run on version 2 of its world, whose index is in the cache."""
    summary = json.loads((folder / "summary.json").read_text().replace("version=3", "version=2"))
    (folder / "summary.json").write_text(json.dumps({**summary, "begun_in_format": 2}))
    return folder


@pytest.mark.parametrize("out", ["run", None])
def test_a_run_records_its_version_and_a_bare_name_resumes_on_it(out, tmp_path, monkeypatch):
    def play(source, out, **flags):
        return searcharena.evaluate(searcharena.load(tasks=source), "guess", out, **flags)

    monkeypatch.chdir(tmp_path)
    began = play(BARE, out)
    as_an_earlier_releases(began.folder)
    resumed = play(BARE, out, resume=True)
    assert (resumed.folder, resumed.summary["fingerprints"]) == (began.folder, began.summary["fingerprints"])
    assert play(BARE, "new").summary["config"]["tasks"] == f"{BARE}&version=3"
    with pytest.raises(UsageError, match="other settings"):
        play(f"{BARE}&version=3", began.folder, resume=True)


@pytest.mark.parametrize("other", [{"agent": "oracle"}, {"rollouts": 2}, {"max_turns": 7}])
def test_a_later_run_on_the_newer_world_does_not_hide_the_one_to_resume(other, tmp_path, monkeypatch):
    def play(source, agent="guess", rollouts=1, resume=False, **arguments):
        env = searcharena.load(tasks=source, **arguments)
        return searcharena.evaluate(env, agent, rollouts=rollouts, resume=resume).folder

    monkeypatch.chdir(tmp_path)
    older, newer = as_an_earlier_releases(play(BARE)), play(BARE, **other)
    assert play(BARE, resume=True) == older
    assert play(BARE, resume=True, **other) == newer
