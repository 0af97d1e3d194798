"""Whether an answer only says that the documents don't tell. One that also offers an answer doesn't."""

import re
from collections.abc import Iterable

from searcharena.grading.folding import fold
from searcharena.grading.markers import final_answer

MAX_CHARS = 500

_TELL = (
    r"(?:say|said|tell|told|know|known|stat(?:e|ed)|nam(?:e|ed)|mention\w*|specif\w+|giv(?:e|en)|provid\w+"
    r"|find|found"
    r"|identif\w+|determin\w+|establish\w*|answer\w*|record\w*|list\w*|show\w*|indicat\w+|reveal\w*"
    r"|disclos\w+|contain\w*"
    r"|includ\w+|cover\w*|report\w*|document\w*|appear\w*|exist\w*|available|clear|locate\w*|address\w*)"
)
_SOURCES = "(?:corpus|(?:document|e-?mail|mail|filing|patent|page|record|source|text|file|report)s?)"
_ADMISSION = re.compile(
    r"\b(?:not|never|nowhere|cannot|unable|impossible|fail(?:s|ed)?"
    r"|(?:do|does|did|is|are|was|were|ca|could)nt)"
    rf" (?:(?:to|be|been|able|possible|ever|\w+ly|seem) ){{0,3}}{_TELL}\b"
    rf"|\b(?:no|none of the|nothing in the|neither) (?:\w+ ){{0,3}}?(?:{_TELL}|says|tells|states|names"
    r"|gives)\b"
    rf"|\b(?:not|nt|nowhere) (?:in|among) (?:the|any|these) (?:\w+ ){{0,2}}{_SOURCES}\b|\bsilent\b"
    r"|\b(?:no|insufficient|not enough|(?:do|does|is)(?:nt| not)(?: have)? (?:enough|any|that|the))"
    r" (?:\w+ )?(?:information|info|evidence|data|idea|details?)\b"
    r"|\bthere (?:is|was|are|were) (?:none|no)\b|\btheres (?:none|no)\b"
    r"|\bthere (?:is|was)(?:nt| not) (?:one|any)\b|\bno such\b"
    r"|\b(?:unknown|unanswerable|undetermined|indeterminate|unspecified|unstated|unclear|unavailable"
    r"|undisclosed|unnamed)"
    r"(?=$| (?:from|in|based|given|according|wh\w+|how|to me)\b)"
    r"|^(?:none|no ?one|nobody|nothing|n/a)$"
)
_OFFER = re.compile(
    r"\b(?:except|besides|beyond|apart|other|than|only|probabl\w+|likely|maybe|perhaps"
    r"|possibly|presumably|guess\w*|suggest\w*|impl(?:y|ies)|might|seems? to be|could be|may be|or is"
    r"|doubt)\b|\?"
)
_CLAUSE_END = re.compile(
    r"[.,;:!](?:\s+|$)|[()\n—–]|\s-\s"
    r"|\s(?=(?:so|because|since|and (?:I|no|not|none|nothing|the|it|there)|yet|while|but|though|although"
    r"|however)\b)"
)
_PLAIN_WORDS = frozenset(
    """a according after all an and answer any anywhere available based because but can cannot cant checked
    corpus could couldnt determined documents does dont email emails evidence filings find found from given
    have i ive im in information insufficient is it its looked mail n na neither no nobody none not nothing
    nowhere of on one pages patents provided question read records retrieved search searched searching since
    so sorry sources that the there theres these they this through to unable unanswerable unavailable
    unclear undetermined undisclosed indeterminate unfortunately unknown unspecified unstated we what which
    who whom when where whether how why impossible never""".split()
)


def abstains(reply: str, known: Iterable[str] = ()) -> bool:
    """`known` are the texts whose names it may repeat, such as the question."""
    answer = final_answer(reply.replace("**", ""))
    if len(answer) > MAX_CHARS or _OFFER.search(fold(answer)):
        return False
    familiar = _PLAIN_WORDS.union(*map(_words, known))
    has_admitted = False
    for clause in filter(None, (part.strip("\"'`_* ") for part in _CLAUSE_END.split(answer))):
        if _ADMISSION.search(fold(clause)):
            has_admitted = True
            names = re.findall(r"\b[^\W_a-z][\w'’]*", clause)
            if not familiar.issuperset(_words(" ".join(names))):
                return False
        elif not _PLAIN_WORDS.issuperset(_words(clause)):
            return False
    return has_admitted


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", fold(re.sub(r"['’]s\b", "", text)))
