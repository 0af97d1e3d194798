import itertools
import threading

import pytest

import searcharena
from searcharena import Arguments, Fault, Score, Step, Task, Tool, UsageError, check_env, envs
from tests.core.capitals import ATLAS, Capitals, Countries

OFFLINE = {
    "context-1": {"tasks": "builtin:starter"},
    "graphwalks": {"tasks": "builtin:graphwalks?tasks=2&chars=2000"},
    "bfcl-v4-web-search": {"tasks": "builtin:web?documents=150&tasks=6"},
}
COUNT = itertools.count()


@pytest.mark.parametrize("name", envs.ENVS)
def test_every_built_in_environment_passes(name):
    arguments = OFFLINE.get(name, {"tasks": "builtin:starter"})
    assert check_env(searcharena.load(name, **arguments), tasks=1) is None


def test_an_environment_of_ones_own_passes():
    assert check_env(Capitals()) is None


class ChangingResults(Capitals):
    def countries(self, episode, call):
        return Step(str(next(COUNT)))


class RemembersCalls(Capitals):
    asked = False

    def countries(self, episode, call):
        again, self.asked = self.asked, True
        return Step("As I said." if again else "Peru")


class ChangingTasks(Capitals):
    @property
    def tasks(self):
        return [Task("Peru", f"Question {next(COUNT)}", ("Lima",))]


class SameIds(Capitals):
    tasks = (Task("a", "One?"), Task("a", "Two?"))


class AnswersAsText(Capitals):
    tasks = (Task("a", "One?", "Lima"),)


class SpacedName(Capitals):
    def make_tools(self):
        return [Tool("list countries", Countries, self.countries)]


class Undescribed(Capitals):
    def make_tools(self):
        return [Tool("countries", type("Bare", (Arguments,), {}), self.countries)]


class ChangingScore(Capitals):
    def score(self, episode):
        return Score(1 / (1 + next(COUNT)), {})


class ScoresItsOwnState(Capitals):
    looked = False

    def look_up(self, episode, call):
        self.looked = True
        return super().look_up(episode, call)

    def score(self, episode):
        return Score(float(self.looked), {})


class NotANumber(Capitals):
    def score(self, episode):
        return Score(0.0, {"precision": float("nan")})


class OutOfRange(Capitals):
    def score(self, episode):
        return Score(2.0, {})


class NeedsAnAnswer(Capitals):
    def score(self, episode):
        return Score(float(episode.ending.answer.strip() == "Lima"), {})


class LogsNoJson(Capitals):
    def countries(self, episode, call):
        return Step("", data={"names": set(ATLAS)})


class TrustsTheModel(Capitals):
    def look_up(self, episode, call):
        return Step(ATLAS[call.country.name])


class BlamesTheWorld(Capitals):
    def look_up(self, episode, call):
        if not call.country.name:
            raise Fault("The atlas gave nothing")
        return super().look_up(episode, call)


class HoldsALock(Capitals):
    def __init__(self, config=None):
        super().__init__(config)
        self.lock = threading.Lock()


@pytest.mark.parametrize(
    ("kind", "problem"),
    [
        (ChangingResults, "Determinism: The same calls gave other results"),
        (RemembersCalls, "Determinism: The same calls gave other results"),
        (ChangingTasks, "Determinism: A copy of the environment has other tasks"),
        (SameIds, "Tasks: Two tasks have the id 'a'"),
        (AnswersAsText, "Tasks: The answers of 'a' must be a tuple"),
        (SpacedName, "Schemas: Model servers refuse the name 'list countries'"),
        (Undescribed, "Schemas: countries has no description"),
        (ChangingScore, "Score: The same steps got another score"),
        (ScoresItsOwnState, "Score: The same steps got another score"),
        (NotANumber, "Score: The reward, the metrics and the terms must be finite"),
        (OutOfRange, "Score: The reward 2 lies outside reward_range"),
        (NeedsAnAnswer, "Score: It raised AttributeError"),
        (LogsNoJson, "Score: It raised TypeError"),
        (TrustsTheModel, "Bad calls: It raised KeyError"),
        (BlamesTheWorld, "Bad calls: It ended in a fault"),
        (HoldsALock, "Pickling: It raised TypeError"),
    ],
)
def test_a_broken_environment_fails_for_its_own_reason(kind, problem):
    with pytest.raises(UsageError) as refusal:
        check_env(kind())
    (line,) = str(refusal.value).splitlines()[1:]
    assert line.startswith(f"- {problem}")


def test_every_kind_of_problem_is_listed():
    class Hopeless(TrustsTheModel, OutOfRange, ChangingResults):
        pass

    with pytest.raises(UsageError) as refusal:
        check_env(Hopeless())
    kinds = {line[2:].partition(":")[0] for line in str(refusal.value).splitlines()[1:]}
    assert kinds == {"Pickling", "Bad calls", "Score", "Determinism"}


def test_a_prompt_that_is_not_in_the_log_is_found():
    class Summarised(searcharena.Episode):
        def messages(self):
            return super().messages()[:2]

    class Summarising(Capitals):
        def start(self, task, *, training_step=None):
            return Summarised(self, task)

    with pytest.raises(UsageError, match="Prompts: The model is sent other prompts"):
        searcharena.check_env(Summarising())
