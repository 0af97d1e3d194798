"""An Env holds tasks, read-only resources and the rules.

Hosts, the audit and the report know an environment only by what this class offers, so one from another
package gets them all. A subclass must give `tasks`, `max_turns`, `make_tools` and `score`.
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from searcharena.core.config import Config
from searcharena.core.dialects import Dialect, ToolCalls
from searcharena.core.episode import Episode, Score
from searcharena.core.errors import UsageError
from searcharena.core.legend import Legend
from searcharena.core.outputs import Output
from searcharena.core.steps import Edit, Fate, Step, Stop, Verdict
from searcharena.core.task import Task, fingerprint, with_difficulty
from searcharena.core.tools import Tool

Agent = Callable[[Episode], str | Mapping[str, Any] | None]
"""Plays an episode. It may return its last, plain reply, or an answer with its sources or contexts."""


class Curriculum(NamedTuple):
    """What a trainer must know of how an environment changes with the training step."""

    first_step: int | None = None
    changes_with_step: bool = False
    draws_tasks: bool = False
    """Whether tasks must come from `Env.sample` at each step, and not in their order."""


class Env(ABC):
    """Making one is cheap: tasks and resources load when first used. Threads may share it."""

    name: str
    """The class's own name, unless it or a parent states one."""
    version: int = 1
    """Raised when the same calls would get other results or another score."""
    config_type: ClassVar[type[Config]] = Config
    reward_arguments: ClassVar[frozenset[str]] = frozenset()
    """The arguments that change only the score, so that stored steps can be rescored under them."""
    limit_argument: ClassVar[str | None] = None
    """The argument that limits the number of tasks, if there is one."""
    split_argument: ClassVar[str | None] = None
    success_metric: ClassVar[str] = "exact_match"
    """The metric that is 1 for a right answer."""
    counts_calls: bool = False
    """Whether each call, rather than each message, counts toward `max_turns`."""
    weighs_tasks_alike: bool = False
    """Whether a mean is over the tasks' means, for where the player chooses how many rollouts each has."""
    dialect: Dialect = ToolCalls()

    def __init__(self, config: Any = None) -> None:
        self.config: Any = self.config_type.parse({}) if config is None else config

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        names_of_parents = [parent.__name__ for parent in cls.__mro__[1:]]
        if "name" not in vars(cls) and getattr(cls, "name", "Env") in names_of_parents:
            cls.name = cls.__name__

    # The rules.

    @property
    @abstractmethod
    def tasks(self) -> Sequence[Task]: ...

    @property
    @abstractmethod
    def max_turns(self) -> int: ...

    @abstractmethod
    def make_tools(self) -> Sequence[Tool]: ...

    @abstractmethod
    def score(self, episode: Episode) -> Score:
        """Reads the config, the task and the steps, and nothing else."""

    @property
    def system_prompt(self) -> str | None:
        return None

    def reply(self, episode: Episode, text: str) -> Step:
        """The step for a plain reply. Unless it has a `stop`, the model is shown its text and goes on."""
        return Step(stop=Stop.REPLIED, answer=text)

    def origin_of(self, task: Task) -> str:
        """The file or data set that a task came from, where that is known."""
        return ""

    def hand_in(self, episode: Episode, output: Output) -> None:
        """End an episode with what an agent's own search gave. With no corpus, only the answer counts."""
        episode.act({"content": output.answer})

    def cut_off(self, episode: Episode) -> Step:
        """The step for a turn that the token limit cut off before it made any call."""
        return Step(stop=Stop.TOKEN_LIMIT)

    def footer(self, episode: Episode, step: Step) -> str:
        """What ends each tool result. `step` is not in the log yet."""
        return ""

    def after_turn(self, episode: Episode) -> Edit | None:
        """The change to the context that follows a turn, unless the turn ended the episode."""
        return None

    def grade(self, task: Task, answer: str) -> Verdict | None:
        """Runs once, on the final answer, and may wait or raise Fault. Its verdict is logged for `score`."""
        return None

    def verdict_stands(self, verdict: Verdict) -> bool:
        """Whether `grade` would only repeat a stored verdict, so that rescoring needn't ask again."""
        return False

    def prepare(self) -> None:
        """Load what would otherwise load on first use, so that a wrong argument is refused at once."""
        _ = self.tasks

    def start(self, task: Task, *, training_step: int | None = None) -> Episode:
        """Begin an episode. `training_step` drives the curriculum, where one is set."""
        if not isinstance(task, Task):
            raise UsageError(f"start takes a task, such as env.tasks[0], not {type(task).__name__}.")
        return Episode(self, task, self.curriculum.first_step if training_step is None else training_step)

    @cached_property
    def toolbox(self) -> dict[str, Tool]:
        return {tool.name: tool for tool in self.make_tools()}

    @cached_property
    def tools(self) -> list[dict[str, Any]]:
        """The OpenAI tool schemas to send to a model. There are none where it acts by tags."""
        return self.dialect.offer([tool.schema() for tool in self.toolbox.values()])

    # What the runner and the trainers ask.

    @classmethod
    def command_line_defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Arguments that a command adds to those `given`, so that it runs with none."""
        return {}

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """Digests of the tasks, and of the corpus where there is one."""
        return {"tasks": fingerprint(self.tasks)}

    @property
    def skipped(self) -> Sequence[Mapping[str, str]]:
        """The rows of the source that gave no task: `where` each is, the `reason`, and any `detail`."""
        return ()

    @property
    def waits_on_io(self) -> bool:
        """Whether a tool may wait on the network, so that a host should overlap the calls of episodes."""
        return True

    @property
    def rewrites_prompt(self) -> bool:
        """Whether it can be played only by a host that can drop earlier turns, or pin a note."""
        return False

    @property
    def curriculum(self) -> Curriculum:
        return Curriculum()

    def sample(self, seed: int, *, training_step: int | None = None, difficulty: str | None = None) -> Task:
        """The task for a seed."""
        tasks = with_difficulty(self.tasks, difficulty) if difficulty else self.tasks
        return random.Random(f"task {seed}").choice(tasks)

    def use_stored_tasks(self, tasks: Sequence[Task]) -> None:  # noqa: B027
        """Take a run's tasks as this environment's own, so that scoring the run again loads nothing."""

    def go_on_with(self, tasks: Sequence[Task], fingerprints: Mapping[str, str]) -> None:  # noqa: B027
        """Play the tasks of a run that an earlier release began, over the corpus that it had.

        Today's readers may make other tasks or text of the same files.
        """

    def for_training(self) -> Self:
        """This environment as our own trainer adapters play it, where the user has chosen nothing else."""
        return self

    def count(self, text: str) -> int:
        """The size of a text, in the units of `budget`."""
        return len(text)

    def for_evaluation(self, split: str | None, tasks: Any, sources: Sequence[Any] | None) -> "Env":
        """The environment that a trainer evaluates on: another split, other tasks, or a mix of sources."""
        changes = {self.split_argument or "": split, "tasks": tasks, "sources": sources}
        given = self.config.given() | {name: value for name, value in changes.items() if value}
        return type(self)(self.config_type.parse(given))

    def in_epoch(self, epoch: int) -> Self:
        """This environment in a later pass over the tasks, where each pass has a new seed."""
        return self

    def confounds(self, varied: Collection[str]) -> list[str]:
        """How these settings could mislead an experiment that varies the arguments `varied`."""
        if scoring := sorted(self.reward_arguments.intersection(varied)):
            return [f"{scoring[0]} changes what is paid, so the rows' rewards are on different scales."]
        return []

    def for_workers(self) -> tuple[Mapping[str, Path], Callable[[Mapping[str, Path]], "Env"]]:
        """The indexes that other machines need, by name, and a way to make this environment over copies."""
        return {}, partial(_made_again, type(self), self.config)

    # What the audit and the report ask.

    def agents(self) -> Mapping[str, Agent]:
        """Players that need no model, by name. `eval` defaults to "heuristic"; `audit` plays them all.

        The one called "oracle" should earn the full reward.
        """
        return {"guess": _guess, "silent": _stay_silent}

    @property
    def reward_range(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def metric_ranges(self) -> Mapping[str, tuple[float, float | None]]:
        """The bounds of the metrics that are not shares from 0 to 1. A count has None for its upper one."""
        return {}

    @property
    def budget(self) -> int | None:
        """The size of the bounded context, where there is one."""
        return None

    @property
    def stages(self) -> tuple[Fate, ...]:
        """The fates that `diagnose` can give, from least to most."""
        return ()

    @property
    def legend(self) -> Legend:
        """What the metrics mean, and which of them matter most."""
        return Legend()

    def solved(self, episode: Episode, score: Score) -> bool:
        """What pass@k counts: the work for which the reward pays in full."""
        return self.is_right(episode, score)

    def is_right(self, episode: Episode, score: Score) -> bool:
        """Whether the answer is right, whatever else the reward asks for."""
        if self.success_metric in score.metrics:
            return score.metrics[self.success_metric] == 1
        return self.is_perfect(score)

    def is_perfect(self, score: Score) -> bool:
        """Whether nothing was missed. A task on which the oracle falls short of this is flawed."""
        return score.reward >= self.reward_range[1] - 1e-9

    def rewards(self, score: Score) -> dict[str, float]:
        """What an episode earns under each reward that the environment offers."""
        return {"default": score.reward}

    def diagnose(self, episode: Episode, solved: bool) -> list[Fate]:
        """What became of each needed fact. Like `score`, it reads no resources."""
        return []

    def quotes(self, task: Task) -> list[str]:
        """Each needed fact in words, for people to read."""
        return []

    # Copies.

    def __getstate__(self) -> dict[str, Any]:
        """Cached properties may hold connections and functions, so a copy works them out again."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def __copy__(self) -> Self:
        """A shallow copy shares all that has been loaded."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin


def _made_again(kind: type[Env], config: Config, folders: Mapping[str, Path]) -> Env:
    return kind(config)


def _guess(episode: Episode) -> str:
    """Give the true answer with no tool call."""
    return episode.task.answers[0] if episode.task.answers else ""


def _stay_silent(episode: Episode) -> str:
    return ""
