"""The bounded context: what chunks cost, which of them fit, and how they are shown."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from searcharena.core.errors import UsageError
from searcharena.core.steps import Passage, Step
from searcharena.core.task import Span
from searcharena.documents.document import Hit

Counter = Callable[[str], int]

PART = " (part {number} of {parts})"


def token_counter(name: str) -> Counter:
    """Counts with a tokenizer: a hub id, a tokenizer.json, or a folder that has one."""
    from tokenizers import Tokenizer

    path = Path(name).expanduser()
    file = path / "tokenizer.json" if path.is_dir() else path
    try:
        tokenizer = Tokenizer.from_file(str(file)) if path.exists() else Tokenizer.from_pretrained(name)
    except Exception as error:  # tokenizers raises plain Exception
        raise UsageError(f"Can't load the tokenizer {name!r}: {error}") from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return lambda text: len(tokenizer.encode(text, add_special_tokens=False))


def fit(
    hits: Iterable[Hit],
    context: Collection[str],
    room: int,
    count: Counter,
    cost_of_heading: Counter = lambda heading: 0,
) -> list[tuple[Hit, int]]:
    """The leading hits that fit in `room`, with their costs. One in `context` takes only its heading."""
    fitting = []
    for hit in hits:
        cost = count(hit.text)
        room -= cost_of_heading(
            f"[{hit.chunk_id}]{_place(hit, '')} {hit.title} (part {hit.parts} of {hit.parts})\n\n\n"
        )
        room -= 0 if hit.chunk_id in context else cost
        if room < 0:
            break
        fitting.append((hit, cost))
    return fitting


def _place(hit: Hit, label: str) -> str:
    """Its file, unless the label has that already, and its page."""
    place = ", ".join(filter(None, ["" if hit.file in label else hit.file, hit.page]))
    return f" ({place})" if place else ""


def show(
    hits: Sequence[tuple[Hit, int]],
    context: Collection[str],
    note: str = "",
    *,
    snippets: Mapping[str, Span] | None = None,
    data: Mapping[str, Any] | None = None,
    name: Callable[[str], str] = str,
    part: str = PART,
    with_places: bool = False,
) -> Step:
    """A step that shows chunks, or free `snippets` of them. Text that is in `context` isn't repeated.

    `name` gives what a chunk is shown as, from its id. `with_places` adds its file and page.
    """
    blocks, passages, at = [], [], 0
    for hit, cost in hits:
        label, body = f"[{name(hit.chunk_id)}]", ""
        label += _place(hit, label) if with_places else ""
        first, last = snippets[hit.chunk_id] if snippets else (0, len(hit.text))
        if hit.chunk_id in context:
            label += " (already in your context)"
        else:
            place = part.format(number=hit.part + 1, parts=hit.parts) if hit.parts > 1 else ""
            body = f" {hit.title}{place}\n{hit.text[first:last]}"
        begin = at + len(label)
        span = (begin, begin + len(body))
        passages.append(
            Passage(hit.chunk_id, hit.doc_id, hit.start, hit.end, span, cost, not snippets, first, hit.page)
        )
        blocks.append(label + body)
        at = span[1] + 2
    return Step("\n\n".join([*blocks, note] if note else blocks), passages=tuple(passages), data=data or {})
