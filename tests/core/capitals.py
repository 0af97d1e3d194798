"""An environment in one file, which uses only the names that searcharena exports."""

from enum import StrEnum
from functools import cached_property

from pydantic import BaseModel

from searcharena import Arguments, Config, Env, Mistake, Score, Step, Task, Tool

ATLAS = {"Tanzania": "Dodoma", "Finland": "Helsinki", "Peru": "Lima"}


class Settings(Config):
    weight: float = 1.0


class Spelling(StrEnum):
    PLAIN = "plain"
    UPPER = "upper"


class Country(BaseModel):
    name: str


class LookUp(Arguments):
    """Find a country's capital."""

    country: Country
    spelling: Spelling = Spelling.PLAIN


class Countries(Arguments):
    """List the countries."""


def oracle(episode):
    return episode.call("look_up", {"country": {"name": episode.task.id}}).text


class Capitals(Env):
    config_type = Settings
    reward_arguments = frozenset({"weight"})
    system_prompt = "Look it up, then reply with the name alone."
    max_turns = 4

    @cached_property
    def tasks(self):
        return [Task(name, f"What is the capital of {name}?", (city,)) for name, city in ATLAS.items()]

    def make_tools(self):
        return [Tool("look_up", LookUp, self.look_up), Tool("countries", Countries, self.countries)]

    def look_up(self, episode, call):
        if call.country.name not in ATLAS:
            raise Mistake("No such country.")
        city = ATLAS[call.country.name]
        return Step(city.upper() if call.spelling is Spelling.UPPER else city)

    def countries(self, episode, call):
        return Step(", ".join(ATLAS))

    def score(self, episode):
        right = bool(episode.ending) and episode.ending.answer in episode.task.answers
        return Score(self.config.weight * right, {"exact_match": right})

    def agents(self):
        return {**super().agents(), "oracle": oracle}
