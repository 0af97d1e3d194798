"""The English words for which way something changed."""

import re
from enum import Enum


class Direction(Enum):
    UP = r"up|increas(?:e[sd]?|ing)|ris(?:e[sn]?|ing)|rose|gr[eo]w(?:s|n|th|ing)?|gain(?:s|ed)?|higher"
    DOWN = (
        r"down|(?:decreas|declin|reduc)(?:e[sd]?|ing)|reduction|f[ae]ll(?:s|en|ing)?|drop(?:s|ped|ping)?"
        r"|shr[aiu]nk|lower"
    )
    BETTER = r"improv(?:e[sd]?|ing|ement)|better|strengthen(?:s|ed)?"
    WORSE = r"wors(?:e|ens?|ened|ening)|deteriorat(?:e[sd]?|ing|ion)|weaken(?:s|ed)?"


_PATTERNS = {direction: re.compile(rf"\b(?:{direction.value})\b(?! to date)") for direction in Direction}


def directions_in(folded: str) -> set[Direction]:
    return {direction for direction, pattern in _PATTERNS.items() if pattern.search(folded)}
