"""What the environments that take a text answer share: the choice of who grades it."""

from functools import cached_property
from typing import Annotated

from pydantic import Field

from searcharena.config import Config
from searcharena.env import Env
from searcharena.grading.graders import FunctionGrader, Grader
from searcharena.references import OrFunction, resolve_function
from searcharena.steps import Verdict
from searcharena.task import Task


class GraderConfig(Config):
    grader: Annotated[str | None, OrFunction] = Field(
        None,
        description="A function or `module:name` that takes the question, the accepted answers and the "
        "answer, and returns True or False. It replaces the built-in matcher.",
    )


class GradedEnv(Env):
    config: GraderConfig

    @cached_property
    def grader(self) -> Grader | None:
        name = self.config.grader
        return FunctionGrader(resolve_function(name, "grader"), str(name)) if name else None

    def prepare(self) -> None:
        _ = self.grader
        super().prepare()

    def grade(self, task: Task, answer: str) -> Verdict | None:
        if not (self.config.grader and task.answers and answer.strip() and self.grader):
            return None
        return self.grader(task.question, task.answers, answer)
