"""How each domain sets out a page. Every title has a date, since a chunk is read with its title alone."""

import re
from collections.abc import Callable
from datetime import timedelta

from searcharena.documents.document import Document
from searcharena.worlds.pages import Outline
from searcharena.worlds.values import written

QUOTED_REPLIES = {1: 0.45, 2: 0.15}
"""By version, the share of replies that quote the message before."""


def _slug(text: str, joiner: str = "-") -> str:
    return joiner.join(re.findall(r"[a-z0-9]+", text.lower()))


def _table(rows: list[str]) -> str:
    lines = [f"| {row.replace(': ', ' | ', 1)} |" for row in rows]
    return "\n".join(["| At a glance | |", "|---|---|", *lines]) if rows else ""


def _document(doc_id: str, title: str, parts: list[str], url: str = "") -> Document:
    return Document(doc_id, "\n\n".join(filter(None, parts)), title, url)


def thread(doc_id: str, page: Outline) -> Document:
    slots, rng = page.slots, page.slots.rng
    people = [slots["person"] for _ in range(rng.randint(2, 3))]
    host = f"{slots['employer']}.example"
    addresses = [f"{person} <{_slug(person, '.')}@{host}>" for person in people]
    parts, quote, day = [], "", slots.day
    openings = [slots["opener"], *rng.sample(slots.domain.lists["reply"], len(page.sections) - 1)]
    for number, ((_, paragraph), opening) in enumerate(zip(page.sections, openings, strict=True)):
        sender, reader = number % len(people), (number - 1) % len(people) if number else 1
        copied = "".join(f"Cc: {a}\n" for n, a in enumerate(addresses) if n not in (sender, reader))
        slots.update(me=people[sender].split()[0], you=people[reader].split()[0])
        header = (
            f"From: {addresses[sender]}\nTo: {addresses[reader]}\n{copied}Date: {written(day)}\n"
            f"Subject: {'Re: ' * (number > 0)}{page.title}"
        )
        greeting = page.say("[Hi {you},|{you},|Hello {you},|Morning {you},|Hi all,|Dear {you},]")
        parts += [header, greeting, f"{opening} {paragraph}"]
        if number == 0 and page.rows and (rng.random() < 0.4 or any("\x02" in row for row in page.rows)):
            parts.append(page.say("[From the tracker|For reference|Key details|What I have on file]:"))
            parts.append("\n".join(f"- {row}" for row in page.rows))
        parts.append(page.say("[Thanks|Best|Cheers|Regards|Many thanks|Speak soon],\n{me}"))
        if rng.random() < QUOTED_REPLIES[slots.domain.version]:
            parts.append(quote)
        quote = f"On {written(day)}, {people[sender]} wrote:\n> {opening} {paragraph}"
        day += timedelta(rng.randint(0, 1) * (3 if day.weekday() == 4 else 1))
    return _document(doc_id, f"{page.title} ({slots['today']})", parts)


def web_page(doc_id: str, page: Outline) -> Document:
    slots, rng = page.slots, page.slots.rng
    paragraphs = [paragraph for _, paragraph in page.sections]
    tabled = any("\x02" in row for row in page.rows)
    if page.main:
        site, folder = slots["reference_site"], "wiki"
        parts = [f"From {site}. {page.say('Last [edited|revised] on {today}.')}"]
        parts += [_table(page.rows), *(f"## {heading}\n\n{text}" for heading, text in page.sections)]
    elif tabled or rng.random() < 0.2:
        site, folder = slots["directory_site"], "listing"
        page.title = page.say("{name}[: directory entry|: listing and details|: facts and contacts]")
        parts = [
            page.say("Listing [checked|updated|verified] on {today}."),
            "\n".join(page.rows),
            *paragraphs,
        ]
        parts.append(
            page.say("[Is something wrong with this entry? Tell us.|Claim this listing.|Suggest an edit.]")
        )
    else:
        site, folder = slots["news_site"], f"{slots.day.year}/{slots.day.month:02}"
        parts = [page.say("By {person}[, staff writer|, features desk|] - {today}"), *paragraphs]
        parts.append(
            page.say("[Read next|Related|More like this]: [a day in {town}|the rise of {org}|meet {person}]")
        )
    url = f"https://{_slug(site, '')}.example/{folder}/{_slug(page.title)}-{doc_id[:8]}"
    return _document(doc_id, f"{page.title} - {site}, {slots['today']}", [f"# {page.title}", *parts], url)


def filing(doc_id: str, page: Outline) -> Document:
    slots, rng = page.slots, page.slots.rng
    parts = [page.title.upper(), page.say("Filer: {name}\nFiled: {today}\nFile number: {num}-{num}")]
    parts.append(_table(page.rows))
    stop = "." if slots.domain.version == 1 else ":"
    items = [f"Item {n}{stop} {heading}\n\n{text}" for n, (heading, text) in enumerate(page.sections, 1)]
    if rng.random() < 0.6:
        lines = [
            f"| In thousands of dollars | {slots.day.year - 1} | {slots.day.year - 2} |",
            "|---|---|---|",
        ]
        for label in rng.sample(slots.domain.lists["line_item"], rng.randint(3, 6)):
            amount = rng.randint(200, 9000)
            lines.append(f"| {label} | {amount:,} | {amount * rng.randint(75, 120) // 100:,} |")
        items.append(f"Item {len(items) + 1}{stop} Selected Balances\n\n" + "\n".join(lines))
    signature = page.say("Signed on {today} by {person}, [Secretary|Authorized Signatory|Attorney-in-Fact].")
    return _document(doc_id, f"{page.title}, filed {slots['today']}", [*parts, *items, signature])


def patent_record(doc_id: str, page: Outline) -> Document:
    slots, rng = page.slots, page.slots.rng
    parts = [
        page.title,
        page.say("[Dated|Entered|Recorded] {today}"),
        "\n".join(page.rows),
    ]
    sections = [f"{heading.upper()}\n\n{text}" for heading, text in page.sections]
    if page.main and slots.about.kind.stems == "number":
        abstract = page.say(
            "ABSTRACT\n\nThe disclosed {device} [has|includes] a {part} that is [coupled to|carried by|"
            "set apart from] a {mount}. The arrangement [reduces|limits|guards against] {problem}."
        )
        cited = ", ".join(slots["patent"].split()[-1] for _ in range(rng.randint(2, 5)))
        claims = [
            page.say("1. An improved {device} comprising: a {mount}; a {part}; and a controller that {act}.")
        ]
        for number, limit in enumerate(rng.sample(slots.domain.lists["limit"], rng.randint(3, 8)), 2):
            parent = rng.randrange(1, number)
            claims.append(f"{number}. The {slots['device']} of claim {parent}, wherein {limit}.")
        background = f"REFERENCES CITED BY THE APPLICANT\n\n{cited}"
        sections = [abstract, background, *sections, "CLAIMS\n\n" + "\n".join(claims)]
    elif slots.domain.version == 1:
        sections = [f"{number}. {text}" for number, text in enumerate(sections, 1)]
    return _document(doc_id, f"{page.title} ({slots['today']})", [*parts, *sections])


LAYOUTS: dict[str, Callable[[str, Outline], Document]] = {
    "email": thread,
    "web": web_page,
    "finance": filing,
    "legal": patent_record,
}
