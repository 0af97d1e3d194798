"""What the environments that take a text answer share: the choice of who grades it."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from searcharena.config import Config
from searcharena.env import Env
from searcharena.errors import UsageError
from searcharena.grading.answer_kinds import is_right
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

    @property
    def judge_holds_openai_key(self) -> bool:
        """Whether OPENAI_API_KEY is the judge's, so that it must not go to the player's server unasked."""
        if not self.judge:
            return False
        from searcharena.models.transport import DEFAULT_KEY_VAR, is_openai

        return self.judge_key_var == DEFAULT_KEY_VAR if self.judge_key_var else is_openai(self.judge_url)


class GradedEnv(Env):
    config: GraderConfig

    @cached_property
    def grader(self) -> Grader | None:
        config = self.config
        if config.judge:
            from searcharena.grading.judge import Judge, in_judges_flags
            from searcharena.models.chat import ChatModel

            try:
                model = ChatModel(
                    config.judge,
                    config.judge_url,
                    config.judge_key_var,
                    api=config.judge_api,
                    extra_body=config.judge_extra_body,
                    shares_openai_key=False,
                )
            except UsageError as error:
                raise UsageError(in_judges_flags(str(error))) from None
            return Judge(model)
        if config.grader:
            return FunctionGrader(resolve_function(config.grader, "grader"), str(config.grader))
        return None

    def prepare(self) -> None:
        _ = self.grader
        super().prepare()

    def grade(self, task: Task, answer: str) -> Verdict | None:
        if not (self.grader and task.answers and answer.strip()):
            return None
        if self.config.judge and is_right(task, answer):
            return None
        return self.grader(task.question, task.answers, answer)
