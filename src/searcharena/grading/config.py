"""The arguments that choose who grades a text answer, and the grader that they describe."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from searcharena.common.references import OrFunction, resolve_function
from searcharena.core.config import Config
from searcharena.core.errors import UsageError
from searcharena.core.steps import Verdict
from searcharena.core.task import Task
from searcharena.grading.answer_kinds import is_right
from searcharena.grading.graders import FunctionGrader, Grader
from searcharena.models.model import Model


class GraderConfig(Config):
    grader: Annotated[str | None, OrFunction] = Field(
        None,
        description="A function or `module:name` that takes the question, the accepted answers and the "
        "answer, and returns True or False. It replaces the built-in matcher.",
    )
    judge: str | None = Field(
        None,
        min_length=1,
        description="A chat model that is asked about each answer that the matcher refuses.",
    )
    judge_url: str | None = Field(
        None, description="The judge's OpenAI-compatible server. The default is OpenAI."
    )
    judge_key_var: str | None = Field(
        None,
        pattern=r"^[A-Za-z_]\w*$",
        description="The environment variable that holds the judge's key. For OpenAI it is `OPENAI_API_KEY`.",
    )
    judge_api: Literal["chat", "responses"] | None = Field(
        None, description="The judge's API. The default is `chat`, unless its server asks for `responses`."
    )
    judge_extra_body: dict[str, Any] | None = Field(
        None,
        description='Further fields for each request to the judge, such as `{"reasoning_effort": "low"}`.',
    )

    @model_validator(mode="after")
    def _one_grader(self) -> Self:
        if self.grader and self.judge:
            raise ValueError("Give either grader or judge, not both.")
        if not self.judge and (
            self.judge_url or self.judge_key_var or self.judge_api or self.judge_extra_body
        ):
            raise ValueError("The judge's settings need a judge: pass --judge MODEL too.")
        return self


class AnswerGrading:
    """An environment's grader, if it has one, and when to ask it."""

    def __init__(self, config: GraderConfig) -> None:
        self._config = config
        self._grader: Grader | None = None
        if config.judge:
            self._grader = _judge(config)
        elif config.grader:
            self._grader = FunctionGrader(resolve_function(config.grader, "grader"), str(config.grader))

    def verdict(self, task: Task, answer: str) -> Verdict | None:
        """None leaves the answer to the matcher."""
        if not (self._grader and task.answers and answer.strip()):
            return None
        if self._config.judge and is_right(task, answer):
            return None
        return self._grader(task.question, task.answers, answer)

    def stands(self, verdict: Verdict) -> bool:
        """Whether an earlier verdict is this judge's own. A user's function may have changed since."""
        if not (self._grader and self._config.judge):
            return False
        return verdict.right is not None and not verdict.unreadable and verdict.grader == self._grader.name


def _judge(config: GraderConfig) -> Grader:
    from searcharena.grading.judge import Judge, in_judges_flags

    try:
        return Judge(
            Model(
                config.judge or "",
                config.judge_url,
                config.judge_key_var,
                api=config.judge_api,
                extra_body=config.judge_extra_body,
            )
        )
    except UsageError as error:
        raise UsageError(in_judges_flags(str(error))) from None
