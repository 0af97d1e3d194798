"""A Legend explains an environment's results to people, as a map's legend explains the map.

It changes no score. A run folder keeps it, so a report needs none of the environment's code.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Legend:
    meanings: Mapping[str, str] = field(default_factory=dict)
    """One sentence for each metric. That of "reward" says what is paid for."""
    leading: Sequence[str] = ()
    """The few metrics that matter most. The reward comes first, unless it is given a place here."""
    terms: Mapping[str, str] = field(default_factory=dict)
    """One sentence for each term of the reward. A term with none takes that of the metric of its name."""
    term_limits: Mapping[str, float] = field(default_factory=dict)
    """The most that each term can add."""
    facts: Literal["places", "subanswers"] = "places"
    """Whether the needed facts are places in documents, or sub-answers that any result may mention."""
    asked_after: str = ""
    """In a long prompt, the heading after which one line says what is asked."""
    list_label: str = ""
    """The task label that holds the right items, where an answer is a list such as `[a, b]`."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What a heading calls a metric, where its name would mislead."""
