"""`bfcl-v4-web-search`: multi-hop questions, with a search tool and a fetch tool."""

import json
import random
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from searcharena.core.env import Agent, Env
from searcharena.core.episode import Episode, Score
from searcharena.core.errors import Mistake, UsageError
from searcharena.core.legend import Legend
from searcharena.core.steps import Fate, Step, Stop, Verdict, text_of
from searcharena.core.task import Task, fingerprint
from searcharena.core.text import without_thinking
from searcharena.core.tools import Tool
from searcharena.envs.shared.cached import cached_corpus
from searcharena.envs.shared.legends import ANSWER_MEANINGS
from searcharena.envs.web_search.agents import AGENTS
from searcharena.envs.web_search.config import BUILTIN, HUB_ID, WebSearchConfig, open_browser
from searcharena.envs.web_search.tools import FETCH, MAX_RESULTS, SEARCH, Fetch, Search
from searcharena.grading.answers import bfcl_correct, final_answer
from searcharena.grading.config import AnswerGrading
from searcharena.grading.cost import with_cost
from searcharena.grading.rewards import answer_metrics
from searcharena.grading.subanswers import subanswers, subanswers_found
from searcharena.tasks.corpora import open_corpus
from searcharena.tasks.reading import read_questions
from searcharena.tasks.selection import part_of, selected, split_to_read
from searcharena.tasks.task_file import TaskFile
from searcharena.web.browser import Browser
from searcharena.web.client import Failed, status_line, web_url
from searcharena.web.closed import ClosedWeb
from searcharena.web.engines import NO_REGION
from searcharena.worlds.builtin import is_builtin, open_world

WEIGHTS = {"exact_match_reward": 0.7, "subanswer_reward": 0.3}
_MEANINGS = {
    "reward": "Pays for a right answer, and for each sub-answer that the searches brought up.",
    "exact_match_reward": "Whether the final answer is right.",
    "subanswer_reward": "The share of sub-answers that a result showed and its query did not name.",
    "bfcl_accuracy": "Whether BFCL's own rule accepts the answer, for comparison with its leaderboard.",
    "searches": "The searches in an episode.",
    "fetches": "The pages that an episode asked for.",
    "tool_errors": "The calls in an episode that got an error.",
}

SYSTEM_PROMPT = """\
You answer a question by searching the web. Split it into simple questions, and take them one hop at a time: \
search, fetch a page where the results are not enough, and use what you learn in the next search.
You have {max_turns} turns. Finish with a plain reply, with no tool call, whose last line gives one short \
answer and nothing else:
Final Answer: <the answer>"""


class WebSearch(Env):
    name = "bfcl-v4-web-search"
    version = 3
    config: WebSearchConfig
    config_type = WebSearchConfig
    reward_arguments = frozenset({"cost_weight"})
    limit_argument = "num_examples"
    split_argument = "hf_split"
    success_metric = "exact_match_reward"

    @cached_property
    def _loaded(self) -> tuple[Sequence[Task], ClosedWeb | None, Browser]:
        config, source = self.config, self.config.source
        if config.num_examples == 0:
            raise UsageError("num_examples is 0, which leaves no task. Use -1 for all.")
        world = open_world(source, split_to_read(config, config.hf_split)) if is_builtin(source) else None
        try:
            tasks = world.tasks if world else self._task_file.questions()
        except UsageError as error:
            hint = f" With no network, use --tasks {BUILTIN}." if source == HUB_ID else ""
            raise UsageError(f"{error}{hint}") from None
        closed = None
        if config.chosen_backend == "corpus":
            closed = ClosedWeb(open_corpus(world.documents if world else config.corpus or "", config))
        tasks = selected(part_of(tasks, config, config.hf_split), config)
        chosen = tasks[: config.num_examples] if config.num_examples > 0 else tasks
        return chosen, closed, open_browser(config, closed)

    def go_on_with(self, tasks: Sequence[Task], fingerprints: Mapping[str, str]) -> None:
        closed = None
        if "corpus" in fingerprints:
            corpus = cached_corpus(fingerprints["corpus"], self.config)
            closed = ClosedWeb(corpus) if corpus else self.closed_web
        self._loaded = (tasks, closed, open_browser(self.config, closed))

    @cached_property
    def _task_file(self) -> TaskFile:
        return read_questions(
            self.config.source,
            self.config,
            split_to_read(self.config, self.config.hf_split),
            self.config.encoding,
        )

    @property
    def skipped(self) -> Sequence[Mapping[str, str]]:
        return self._task_file.skipped if self.tasks and "_task_file" in vars(self) else ()

    @property
    def tasks(self) -> Sequence[Task]:
        return self._loaded[0]

    @property
    def closed_web(self) -> ClosedWeb | None:
        return self._loaded[1]

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        corpus = {"corpus": self.closed_web.corpus.fingerprint} if self.closed_web else {}
        return {"tasks": fingerprint(self.tasks), **corpus}

    @property
    def system_prompt(self) -> str:
        return self.config.system_prompt or SYSTEM_PROMPT.format(max_turns=self.max_turns)

    @property
    def max_turns(self) -> int:
        return self.config.max_turns

    def make_tools(self) -> Sequence[Tool]:
        return [Tool(SEARCH, Search, self._search), Tool(FETCH, Fetch, self._fetch)]

    @cached_property
    def grading(self) -> AnswerGrading:
        return AnswerGrading(self.config)

    def grade(self, task: Task, answer: str) -> Verdict | None:
        return self.grading.verdict(task, answer)

    def verdict_stands(self, verdict: Verdict) -> bool:
        return self.grading.stands(verdict)

    def prepare(self) -> None:
        _ = self.grading, self.tasks

    def reply(self, episode: Episode, text: str) -> Step:
        return Step(stop=Stop.REPLIED, answer=final_answer(without_thinking(text)))

    def score(self, episode: Episode) -> Score:
        task, steps, ending = episode.task, episode.steps, episode.ending
        replied = ending is not None and ending.stop is Stop.REPLIED
        reply = without_thinking(text_of(ending.message or {})) if ending and replied else ""
        found = subanswers_found(task, steps)
        answer = answer_metrics(episode, final_answer(reply))
        metrics = {
            "exact_match_reward": answer.pop("exact_match"),
            "subanswer_reward": sum(found) / len(found),
            "bfcl_accuracy": float(bfcl_correct(reply, task.answers)),
            **answer,
            "searches": float(sum(step.tool == SEARCH for step in steps)),
            "fetches": float(sum(step.tool == FETCH for step in steps)),
            "tool_errors": float(sum(step.error for step in steps)),
            "turns": float(episode.turns),
        }
        terms = {name: weight * metrics[name] for name, weight in WEIGHTS.items()}
        score = Score(sum(terms.values()), metrics, terms)
        return with_cost(episode, score, self.config.cost_weight, "exact_match_reward")

    def solved(self, episode: Episode, score: Score) -> bool:
        return all(score.metrics[name] == 1 for name in WEIGHTS)

    def agents(self) -> Mapping[str, Agent]:
        return AGENTS

    @property
    def metric_ranges(self) -> Mapping[str, tuple[float, float | None]]:
        return dict.fromkeys(("searches", "fetches", "tool_errors", "turns", "tokens"), (0, None))

    @property
    def stages(self) -> tuple[Fate, ...]:
        return Fate.NEVER_RETRIEVED, Fate.ANSWERED_WRONGLY, Fate.RIGHT

    @property
    def legend(self) -> Legend:
        return Legend(
            {**ANSWER_MEANINGS, **_MEANINGS}, tuple(WEIGHTS), term_limits=WEIGHTS, facts="subanswers"
        )

    def diagnose(self, episode: Episode, solved: bool) -> list[Fate]:
        shown = Fate.RIGHT if solved else Fate.ANSWERED_WRONGLY
        found = subanswers_found(episode.task, episode.steps, echoed_too=True)
        return [shown if was_shown else Fate.NEVER_RETRIEVED for was_shown in found]

    def quotes(self, task: Task) -> list[str]:
        return [" or ".join(spellings) for spellings in subanswers(task)]

    def _search(self, episode: Episode, call: Search) -> Step:
        query, region = " ".join(call.keywords.split()), call.region or NO_REGION
        if not query:
            raise Mistake("The keywords are empty. Give some words to search for.")
        # ddgs puts the language into a host name.
        if not re.fullmatch("[a-z]{2}-[a-z]{2,3}", region):
            raise Mistake("The region must be a country and a language, such as us-en, or else wt-wt.")
        results = self._loaded[2].search(query, min(call.max_results, MAX_RESULTS), region)
        if not results:
            return Step("No results. Try other words.")
        fields = ("title", "href", "body") if self.config.show_snippets else ("title", "href")
        rows = ({name: getattr(result, name) for name in fields} for result in results)
        text = "[" + ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows) + "]"
        return Step(text, data={"returned": [0, len(text)]})

    def _fetch(self, episode: Episode, call: Fetch) -> Step:
        url = call.url.strip()
        earlier = [step.data for step in episode.steps if step.data.get("url") == url]
        data: dict[str, Any] = {"url": url}
        try:
            web_url(url)
            if simulated := self._simulated_failure(episode.task, url, len(earlier)):
                data["simulated"] = True
                raise Failed(simulated)
            failures = sum("error" in step and "simulated" not in step for step in earlier)
            page = self._loaded[2].read(url, call.mode, failures)
        except Failed as failure:
            return Step(f"Error: {failure}", error=True, data={**data, "error": str(failure)})

        start, size = call.offset, len(page)
        if not page.strip():
            return Step("The page has no text.", data=data)
        if start >= size:
            raise Mistake(f"The offset is past the page's end. It has {size} characters.")
        end = _part_end(page, start, self.config.page_chars)
        text = page[start:end]
        # An offset can cut 1997 into 7, so a part's first word counts only if it is whole.
        cut = re.match(r"\S*", text) if start and not page[start - 1].isspace() else None
        data["returned"] = [cut.end() if cut else 0, len(text)]
        if end < size:
            text += f"\n\n[Characters {start} to {end} of {size}. For more, fetch again with offset={end}.]"
        elif start:
            text += f"\n\n[Characters {start} to {end} of {size}. This is the last part.]"
        return Step(text, data=data)

    def _simulated_failure(self, task: Task, url: str, tries: int) -> str | None:
        """The same for every rollout and in any order of episodes. Another try is another draw."""
        draw = random.Random(ascii(("failure", self.config.seed, task.id, url, tries)))
        if draw.random() >= self.config.failure_rate:
            return None
        return draw.choice(
            [*map(status_line, (403, 429, 503)), f"Timed out after {self.config.timeout:g} s."]
        )


def _part_end(text: str, start: int, size: int) -> int:
    """A part ends after a line or a word, if one ends in its last fifth."""
    if len(text) <= (end := start + size):
        return len(text)
    ends = (text.rfind(mark, end - size // 5, end) + 1 for mark in "\n ")
    return next(filter(None, ends), end)
