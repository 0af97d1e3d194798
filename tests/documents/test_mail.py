import mailbox
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searcharena import Corpus
from searcharena.documents import threads
from searcharena.documents.mail import read_message
from tests.documents.made import pdf
from tests.documents.test_files import read, write


def message(subject, body, day=3, sender="Ines <ines@a.example>", to="tom@b.example", **headers):
    made = EmailMessage()
    made["From"], made["To"], made["Subject"] = sender, to, subject
    made["Date"] = f"{day} Mar 2031 10:00:00 +0000" if isinstance(day, int) else day
    for name, value in headers.items():
        made[name.replace("_", "-")] = value
    made.set_content(body)
    return made


def threaded(*messages):
    return list(threads.documents(read_message(m.as_bytes()) for m in messages))


MAIL = [
    message("Roof", "The roofers finish on Friday.\nFrom then on we are dry.", Message_ID="<1@a>"),
    message("New title", "Good.\n\n> The roofers finish on Friday.\n> An edit", 4, In_Reply_To="<1@a>"),
    message("Lunch", "Soup?", 5, sender="Zoë Müller <zoe@c.example>"),
]


@pytest.mark.parametrize("layout", ["mbox", "mbox from Windows", "Maildir", "eml", "bare"])
def test_every_layout_gives_the_same_threads(tmp_path, layout):
    if layout.startswith("mbox") or layout == "Maildir":
        box = (mailbox.Maildir if layout == "Maildir" else mailbox.mbox)(tmp_path / "Inbox")
        for number, item in enumerate(MAIL):
            (box.add_folder("Sent") if number == 1 and layout == "Maildir" else box).add(item)
        box.close()
        if layout == "mbox from Windows":
            write(tmp_path, {"Inbox": (tmp_path / "Inbox").read_bytes().replace(b"\n", b"\r\n")})
    else:
        write(tmp_path, {f"{n}/1.{'eml' * (layout == 'eml')}": m.as_bytes() for n, m in enumerate(MAIL)})
    roof, lunch = read(tmp_path).values()
    assert [thread._replace(file="") for thread in (roof, lunch)] == threaded(*MAIL)
    assert (tmp_path / roof.file).is_file()
    assert roof.id.startswith("2031-03-03-roof-") and roof.title == "Roof"
    assert roof.text.count("The roofers finish") == 1
    assert "\nFrom then on" in roof.text and "> An edit" in roof.text


def test_sender_date_and_subject_are_searchable(tmp_path):
    corpus = Corpus.open(write(tmp_path, {f"{n}.eml": m.as_bytes() for n, m in enumerate(MAIL)}))
    for query in ("zoe muller", "5 March 2031", "2031-03-05", "Wednesday", "lunch"):
        assert "Soup?" in corpus.search(query, 1)[0].text


def test_an_unescaped_from_line_stays_in_its_message(tmp_path):
    box = "From a@b Mon Mar  3 10:00:00 2031\nFrom: a@b\nSubject: s\n\nOne\n\nFrom here on\nNote: two\n"
    (thread,) = read(write(tmp_path, {"all.mbox": box})).values()
    assert thread.text.endswith("One\n\nFrom here on\nNote: two")


def test_html_parts_and_attachments():
    made = message("Invoice", "View this in a browser.")
    table = "<table><tr><td>Total</td><td>&pound;40</td></tr></table>"
    made.add_alternative(f"<style>p{{}}</style><p>{'Long news. ' * 50}</p>{table}", subtype="html")
    made.add_attachment(pdf("Pay by June"), "application", "pdf", filename="Rechnung für März.pdf")
    made.add_attachment(b"%PDF broken", "application", "pdf", filename="broken.pdf")
    made.add_attachment(b"\x89PNG", "image", "png", filename="logo.png")
    made.add_attachment(message("Inner", "Forwarded words"))
    (thread,) = threaded(made)
    for words in (
        "Total | £40",
        "Rechnung für März.pdf\nPay by June",
        "broken.pdf",
        "logo.png",
        "Forwarded words",
    ):
        assert words in thread.text
    assert not any(junk in thread.text for junk in ("<p>", "p{", "PNG", "View this"))


@pytest.mark.parametrize(
    ("named", "real", "text"),
    [
        ("koi8-r", "koi8-r", "Привет, как дела?"),
        ("iso-2022-jp", "iso-2022-jp", "会議は金曜日です"),
        ("gb2312", "gbk", "朱镕基的会议"),
        ("iso-8859-1", "cp1252", "It’s 5 €, café"),
        ("us-ascii", "utf-8", "Grüße aus Köln"),
        ("x-unknown", "utf-8", "Grüße aus Köln"),
    ],
)
def test_character_sets(named, real, text):
    head = f"From: =?iso-8859-1?q?Ren=E9?= <r@x>\nTo: Zoë\nContent-Type: text/plain; charset={named}\n"
    subject = "Subject: =?utf-8?b?w5xiZXI=?=\n =?utf-8?q?_uns?=\n\n"
    parsed = read_message((head + subject).encode() + text.encode(real))
    assert (parsed.header, parsed.body) == ("From: René <r@x>\nTo: Zoë\nSubject: Über uns", text)


def test_replies_without_references_join_by_subject_people_and_date():
    found = threaded(
        message("Budget", "first"),
        message("RE: Fwd: budget", "reply", 4, sender="tom@b.example", to="ines@a.example"),
        message("Re: Budget", "strangers", 5, sender="x@x.example", to="y@y.example"),
        message("Budget", "a fresh start", 6),
        message("Re: Budget", "years later", "3 Mar 2035 10:00:00 +0000"),
    )
    assert [thread.text.count("From: ") for thread in found] == [2, 1, 1, 1]


def test_copies_are_dropped_and_a_reply_leaves_the_id_alone():
    copies = [message("Plan", "words", Message_ID=f"<{n}@a>") for n in (1, 2)]
    (thread,) = threaded(*copies, message("Other", "yes", 4, References="<2@a>"))
    assert (thread.text.count("words"), thread.id) == (1, threaded(copies[0])[0].id)


@given(st.lists(st.integers(0, 8), max_size=8), st.randoms())
def test_threads_are_the_reply_trees_in_any_order(parents, random):
    raw = [
        f"From: a@b\nDate: {n + 1} Mar 2031 10:00 +0000\nMessage-ID: <{n}>\n"
        + f"In-Reply-To: <{parent}>\n" * (parent < n)
        + f"\nbody{n}"
        for n, parent in enumerate(parents)
    ]
    messages = [read_message(text.encode()) for text in raw]
    found = list(threads.documents(messages))
    assert len(found) == sum(parent >= n for n, parent in enumerate(parents))
    random.shuffle(messages)
    assert list(threads.documents(messages)) == found
