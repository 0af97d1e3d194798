"""Answers a world's questions from its text alone.

It knows what each wording means, and nothing of the generator's claims, routes or labels. It tries every way
to read a question, so a question with two right answers gives two.
"""

import re
from collections import defaultdict
from datetime import datetime
from functools import cache
from typing import NamedTuple

from searcharena.worlds.domain import load
from searcharena.worlds.examiner import HOW_TO_ABSTAIN
from searcharena.worlds.names import stems

NAME = r"§[^§]+§"
SUBJECT = rf"(?:{NAME}|the \w+|(?:Mr |Ms |Dr )?\w+)"
STATED = {
    "s": SUBJECT,
    "other": f"(?P<other>{NAME})",
    "old": f"(?P<old>{NAME})",
    "new": f"(?P<new>{NAME})",
    "gap": r"(?P<gap>[$\d][\d,.]*(?: million)?)",
    "month": r"(?P<month>\w+ \d{4})",
    "lately": r"(?P<lately>earlier this month|last month|in (?P<month>\w+ \d{4}))",
}
VERBS = {"is": "are", "was": "were", "has": "have"}


class Statement(NamedTuple):
    relation: str
    subject: str
    month: int
    object: str = ""
    other: str = ""
    gap: float = 0


@cache
def pattern(wording, **slots):
    """A slot that is not given stands for any one word."""

    def regex(found):
        part = found[0]
        if part == "{s}'s":
            return f"(?:{slots['s']}'s|his|her|its)" if slots["s"] == SUBJECT else f"{slots['s']}'s"
        if part.startswith("{"):
            return slots.get(part[1:-1], r"\w+")
        return {"[": "(?:", "]": ")", "|": "|", " <": "(?: ", ">": ")?"}.get(part, re.escape(part))

    return re.compile(re.sub(r"\{s\}'s|\{.*?\}| <|.", regex, wording), re.IGNORECASE)


def month_number(text):
    day = datetime.strptime(text, "%B %Y")
    return 12 * day.year + day.month


def number(text):
    if re.fullmatch(r"\d+ \w+ \d{4}", text):
        return datetime.strptime(text, "%d %B %Y").toordinal()
    return float(re.search(r"\d[\d,.]*", text)[0].replace(",", ""))


class Language:
    def __init__(self, world, split):
        self.domain = domain = load(world, split)
        self.topics = "|".join(relation.topic for relation in domain.relations.values())
        self.forms = defaultdict(list)
        for label, names in domain.names.items():
            if any(kind.names == label for kind in domain.kinds.values()):
                forms = sorted(names.forms, key=len, reverse=True)
                for pair in stems(names.stems, split, False):
                    for stem in pair:
                        self.forms[stem].append(forms)

    def with_names_marked(self, text):
        """Each name, with its article, becomes §name§."""
        found = {word for word in re.findall(r"[A-Z][a-z]+|\d{6}\b", text) if word in self.forms}
        names = [form.format(stem) for stem in found for forms in self.forms[stem] for form in forms]
        names = sorted((name for name in names if name in text), key=len, reverse=True)
        if not names:
            return text
        marked = re.sub(rf"\b(?:{'|'.join(map(re.escape, names))})\b", r"§\g<0>§", text)
        return re.sub(r"§'(?!s)", "§'s", re.sub(r"\b(?:[Tt]he|[Pp]atent|[Cc]ase) §", "§", marked))

    @cache  # noqa: B019
    def read(self, title, text):
        """The statements and the renamings in a text."""
        subject = re.search(NAME, self.with_names_marked(title))[0]
        written = month_number(re.search(r"\d+ (\w+ \d{4})\)?$", title)[1])
        statements, renamings = [], []
        for sentence in sentences(self.with_names_marked(text)):
            sentence = re.sub(f"(?i)^(?:{self.topics}): ", "", sentence).replace("s' ", "s's ")
            for relation, sign, regex in self.statement_patterns():
                if not (found := regex.fullmatch(sentence)):
                    continue
                said = defaultdict(str, {name: value for name, value in found.groupdict().items() if value})
                if not relation:
                    renamings.append((said["old"], said["new"]))
                    continue
                month = (
                    month_number(said["month"])
                    if said["month"]
                    else written - (said["lately"] == "last month")
                )
                gap = sign * number(said["gap"]) if sign else 0
                statements.append(Statement(relation, subject, month, said["o"], said["other"], gap))
        return statements, renamings

    @cache  # noqa: B019
    def statement_patterns(self):
        found = []
        for kind in self.domain.kinds.values():
            found += [(None, 0, sentences(wording)[0]) for wording in kind.renaming]
        for name, r in self.domain.relations.items():
            for sign, wordings in [(0, r.says), (0, r.same), (1, r.above), (-1, r.below)]:
                found += [(name, sign, wording) for wording in wordings]
        return [
            (name, sign, pattern(wording, o=self._object(name), **STATED)) for name, sign, wording in found
        ]

    def _object(self, name):
        is_entity = name and self.domain.relations[name].object in self.domain.kinds
        return f"(?P<o>{NAME})" if is_entity else "(?P<o>[^§]+?)"


language = cache(Language)


def sentences(text):
    return [sentence for sentence in re.split(r"(?<=[.?])\s+|\n", text) if sentence]


class Reader:
    """A meaning is a set of entities or values. An empty one is unknown, and None is no reading at all."""

    def __init__(self, language, texts):
        self.language, self.domain = language, language.domain
        readings = [language.read(title, text) for title, text in texts]
        self.renamed = dict(renaming for _, renamings in readings for renaming in renamings)
        self.statements = defaultdict(lambda: defaultdict(list))
        for statements, _ in readings:
            for statement in statements:
                self.statements[statement.relation][self.entity(statement.subject)].append(statement)

    def entity(self, name):
        return self.renamed.get(name, name)

    def objects(self, relation, subjects, month=None):
        found = set()
        for subject in subjects:
            stated = self.statements[relation.name].get(subject, [])
            if relation.post:
                stated = [s for s in stated if not month or s.month <= month]
                stated = [s for s in stated if s.month == max(other.month for other in stated)]
            for statement in stated:
                if not statement.other:
                    found.add(self.entity(statement.object))
                    continue
                for base in self.objects(relation, [self.entity(statement.other)]):
                    found.add(str(round(number(base) + statement.gap, 1)) if statement.gap else base)
        return found

    def subjects(self, relation, objects):
        return {s for s in self.statements[relation.name] if self.objects(relation, [s]) & objects}

    def readings(self, wordings, text, slot="s"):
        """The meaning of the slot, for each wording that fits the text."""
        for wording in wordings:
            if (found := pattern(wording, **{slot: "(.+)"}).fullmatch(text)) and (
                meaning := self.phrase(found[1])
            ) is not None:
                yield meaning

    def phrase(self, text):
        if re.fullmatch(NAME, text):
            return {self.entity(text)}
        if text.lower() in self.pointers:
            return self.pointers[text.lower()]
        meanings = []
        for r in self.domain.relations.values():
            meanings += [self.objects(r, subjects) for subjects in self.readings(r.noun, text)]
        for kind in self.domain.kinds.values():
            if found := re.fullmatch(rf"[Tt]he {kind.noun} (?:that |who )?(.+)", text):
                meanings += [self.which(verb + found[1], kind) for verb in ("", "is ", "was ")]
                if past := re.fullmatch(r"was (.+) in (\w+ \d{4})", found[1]):
                    meanings.append(self.holder(*past.groups()))
        return union(meanings)

    def which(self, text, kind):
        """The subjects of which the text, in the singular or the plural, is true."""
        meanings = []
        for r in (r for r in self.domain.relations.values() if r.subject == kind.name):
            verbs = (which.partition(" ") for which in r.which)
            wordings = [
                *r.which,
                *(f"{VERBS.get(verb, verb.removesuffix('s'))} {rest}" for verb, _, rest in verbs),
            ]
            if r.object in self.domain.kinds:
                meanings += [self.subjects(r, objects) for objects in self.readings(wordings, text, "o")]
            else:
                found = (pattern(wording, o="(.+)").fullmatch(text) for wording in wordings)
                meanings += [self.subjects(r, {value[1]}) for value in found if value]
        return union(meanings)

    def holder(self, post, month):
        posts = (r for r in self.domain.relations.values() if r.post)
        return union(
            self.objects(r, s, month_number(month)) for r in posts for s in self.readings([r.post], post)
        )

    def answers(self, question):
        """Every answer that the question has: an entity, a value, or a frozenset of entities."""
        self.pointers, self.pair, self.last = {}, [], set()
        text = self.language.with_names_marked(question.removesuffix(HOW_TO_ABSTAIN))
        text = re.sub(r"(Several .*?\.) One of them", r"\1~One of them", text)
        answers = None
        for sentence in sentences(text):
            sentence = sentence.replace("~", " ")
            if sentence in self.domain.preambles or sentence in (
                "I need all of them.",
                *self.domain.questions["by_name"],
            ):
                continue
            meanings = [*self.in_frames(sentence), *self.in_a_relations_words(sentence)]
            assert meanings, sentence
            answers = self.last = union(meanings)
        return answers

    def in_frames(self, sentence):
        if sentence == "Which one?":
            yield self.last
        for kind in self.domain.kinds.values():
            slots = {
                name: f"(?P<{name}>.+)" for name in "first second clue post a b plural subject role".split()
            }
            slots |= {"which": "(?P<which>.+)", "which_all": "(?P<which>.+)", "month": STATED["month"]}
            slots |= {"noun": kind.noun, "nouns": kind.nouns, "who": f"(?:who|which {kind.noun})"}
            slots["third"] = "(?P<third>.+)"
            for frame, wordings in self.domain.questions.items():
                for wording in wordings:
                    regex = pattern(wording.removesuffix(" I need all of them."), **slots)
                    if (found := regex.fullmatch(sentence)) and (
                        meaning := self.frame(frame, kind, found.groupdict())
                    ) is not None:
                        yield meaning

    def frame(self, frame, kind, said):
        if frame == "who_was":
            return self.holder(said["post"], said["month"])
        if frame == "earlier_holder":
            posts = [
                r for r in self.domain.relations.values() if r.role == said["role"] and r.object == kind.name
            ]
            subjects, month = self.phrase(said["subject"]), month_number(said["month"])
            if not posts:
                return None
            found = union(self.objects(relation, subjects, month) for relation in posts)
            self.pointers[f"that {kind.noun}"] = self.pointers.get(f"that {kind.noun}", set()) | found
            return found
        if frame == "sum":
            pair = [self.phrase(said["a"]), self.phrase(said["b"])]
            if None in pair:
                return None
            self.pair = pair
            return set()
        if frame.endswith("_of_each"):
            (relation,) = (r for r in self.domain.relations.values() if r.plural == said["plural"])
            each = [self.objects(relation, [member]) for member in self.pointers[f"all those {kind.nouns}"]]
            found = union(each) if each and all(each) else set()
            return listed(found, frame.startswith("count"))
        conditions = [self.which(words, kind) for words in said.values()]
        if not conditions or None in conditions:
            return None
        found = set.intersection(*conditions)
        if frame in ("set", "count"):
            return listed(found, frame == "count")
        self.pointers[f"all those {kind.nouns}" if frame == "several" else f"that {kind.noun}"] = found
        assert frame == "several" or len(found) < 2
        return found

    def in_a_relations_words(self, sentence):
        for r in self.domain.relations.values():
            yield from (self.objects(r, subjects) for subjects in self.readings(r.ask, sentence))
            for subjects in list(self.readings(r.intro, sentence)):
                pointer = r.called or f"that {self.domain.kinds[r.object].noun}"
                yield (found := self.objects(r, subjects))
                self.pointers[pointer] = self.pointers.get(pointer, set()) | found
            yield from (self.subjects(r, objects) for objects in self.readings(r.back_ask, sentence, "o"))
            for objects in list(self.readings(r.back_intro, sentence, "o")):
                yield (found := self.subjects(r, objects))
                self.pointers[f"that {self.domain.kinds[r.subject].noun}"] = found
            nouns = self.domain.kinds[r.subject].nouns
            for wording, pick in [*((most, max) for most in r.most), *((least, min) for least in r.least)]:
                if found := pattern(wording, a="(.+)", b="(.+)").fullmatch(sentence):
                    sides = map(self.phrase, found.groups())
                    sizes = {s: number(v) for side in sides for s in side for v in self.objects(r, [s])}
                    yield {s for s in sizes if sizes[s] == pick(sizes.values())} if len(sizes) == 2 else set()
            for words, sides in [
                ("the two", self.pair),
                (f"all those {nouns}", [{s} for s in self.pointers.get(f"all those {nouns}", ())]),
            ]:
                if sentence in [total.format(s=words) for total in r.total]:
                    amounts = [self.objects(r, side) for side in sides]
                    is_known = amounts and all(len(amount) == 1 for amount in amounts)
                    yield {str(round(sum(number(*amount) for amount in amounts), 1))} if is_known else set()


def union(meanings):
    found = [meaning for meaning in meanings if meaning is not None]
    return set().union(*found) if found else None


def listed(members, is_counted):
    return {str(len(members)) if is_counted else frozenset(members)} if members else set()
