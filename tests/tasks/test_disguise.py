import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import searcharena
from searcharena.core.task import Fact, Place, Task
from searcharena.runs.players import play_out
from searcharena.tasks.disguise.masks import Mask

DOCUMENTS = [
    {
        "id": "Marie_Dubrow",
        "title": "Marie Dubrow",
        "text": "Marie Dubrow (born 4 May 1961) is a French chemist. However, Dubrow's work began at the "
        "Kessling Institute on the Rhône in the 1980s. Write to marie.dubrow@example.org.",
    },
    {
        "id": "Kessling_Institute",
        "title": "Kessling Institute",
        "text": "The KESSLING Institute lies in Vaudry, France, by the Rhone. It cost $1,577 in 1996–97.",
    },
]
GOLD = ["Marie_Dubrow", "Kessling_Institute"]
TASKS = [
    {"id": "town", "question": "Where did marie dubrow begin?", "answer": "Vaudry", "gold_doc_ids": GOLD},
    {"id": "land", "question": "In which country is Vaudry?", "answer": "France", "gold_doc_ids": GOLD[1:]},
    {"id": "year", "question": "When was Dubrow born?", "answer": "1961", "gold_doc_ids": GOLD[:1]},
    {"id": "cost", "question": "What did Kessling cost?", "answer": "1577", "gold_doc_ids": GOLD[1:]},
]


def load(seed, **arguments):
    return searcharena.load(**{"tasks": TASKS, "corpus": DOCUMENTS, "disguise": seed, **arguments})


def text_of(env):
    return "\n".join(" ".join(env.corpus.hit(row)[1:3]) + env.corpus.hit(row).title for row in range(2))


def test_names_go_everywhere_and_ordinary_words_stay():
    env = load(1)
    everything = (text_of(env) + " ".join(f"{t.question} {t.answers} {t.facts}" for t in env.tasks)).lower()
    for name in ("marie", "dubrow", "kessling", "rhône", "rhone", "vaudry", "1961", "1996"):
        assert name not in everything
    for kept in ("However,", "French chemist", "Institute lies in", ", France,", "4 May", "$1,577"):
        assert kept in text_of(env)


def test_labels_follow_and_say_whether_the_answer_changed(caplog):
    env = load(1)
    tags = {task.id: task.tags["disguised_answer"] for task in env.tasks}
    assert tags == {"town": "changed", "land": "same", "year": "changed"}
    assert "skipped 1 tasks" in caplog.text
    for task in env.tasks:
        assert task.answers[0] in env.corpus.document(task.facts[-1].places[0].doc_id).text
    town = env.tasks[0]
    assert env.corpus.search(town.question, 1)[0].doc_id == town.facts[0].places[0].doc_id


def test_each_seed_is_another_world_and_one_seed_is_one():
    assert text_of(load(0)) == text_of(load(0)) != text_of(load(1))
    assert load(0).tasks == load(0).tasks != load(1).tasks


def test_spans_still_hold_their_sentences():
    env = searcharena.load(tasks="builtin:starter", disguise=3, reward="strict")
    for task in env.tasks:
        play_out(env.agents()["oracle"], episode := env.start(task))
        assert episode.score().reward == 1


@given(st.integers(0, 50))
def test_years_move_together(seed):
    mask = Mask({}, seed)
    shift = int(mask("1996")) - 1996
    assert 1 <= abs(shift) <= 3
    year, end = 1996 + shift, f"{(97 + shift) % 100:02}"
    assert (
        mask("1996–97, 1996/97, 1996-07-14, 1996's") == f"{year}–{end}, {year}/{end}, {year}-07-14, {year}'s"
    )
    assert mask(others := "1,996 0.1996 1996.5 A1996 19960 1990s 1990's") == others
    fiscal = "FY{0}, CY{0}, {0}Q3, FY{1}, FY{1}/{2}, FY'{1}"
    assert mask(fiscal.format(1996, 96, 97)) == fiscal.format(year, year % 100, end)
    leap = "{0} February {1}; February {0}, {1}; {1}-02-{0}; 29 March {1}"
    assert mask(leap.format(29, 1996)) == leap.format(28, year)


@given(st.text(st.sampled_from("İßǅﬁÅåaAnN 1990-"), max_size=30))
def test_a_text_keeps_its_length(text):
    assert len(Mask({"ana": "bru", "an": "ol"}, 0)(text)) == len(text)


def test_a_label_of_a_missing_document_stays_as_it_is():
    task = Task("t", "Who?", ("Dubrow",), (Fact((Place("gone"), Place("Marie_Dubrow"))),))
    gone, there = (env := load(1, tasks=[task])).tasks[0].facts[0].places
    assert gone.doc_id == "gone" and env.corpus.document(there.doc_id)


def test_a_rows_own_prompt_keeps_its_roles():
    task = Task("t", "Who?", ("Dubrow",), labels={"prompt": [{"role": "user", "content": "Dubrow"}]})
    task = load(1, tasks=[task], corpus=[{"id": "a", "text": "The User is Dubrow."}]).tasks[0]
    assert task.labels["prompt"] == [{"role": "user", "content": task.answers[0]}]


def test_what_cannot_be_disguised_is_refused():
    with pytest.raises(searcharena.UsageError, match="would still search the original"):
        load(1, retriever=lambda query, k: [])
    with pytest.raises(searcharena.UsageError, match="no proper names"):
        load(1, corpus=[{"id": name, "text": "北京 is far."} for name in GOLD])


def disguised(*texts, question="Who?", seed=1):
    corpus = [{"id": str(number), "text": text} for number, text in enumerate(texts)]
    env = load(seed, tasks=[Task("t", question, ("none",))], corpus=corpus)
    return [env.tasks[0].question, *(document.text for document in env.corpus.documents())]


@pytest.mark.parametrize("word", ["Don't", "Don’t", "DON'T", "don't", "Ain't", "Haven't", "Won't", "Shan't"])
def test_a_contraction_stays_though_it_begins_with_a_name(word):
    _, text = disguised(f"They sang {word} again. " + "We met Don, Ain, Haven, Won and Shan at Don's. " * 12)
    assert f"sang {word} again" in text and "Don's" not in text and "'s." in text


def test_a_word_that_is_also_a_name_stays_where_it_is_a_word():
    names, prose = "We met Orla Heath there. " * 12 + "Ask heath@example.org.", "Hares live on the heath."
    question, about_her, about_hares = disguised(names, prose, question="Who is orla heath?")
    assert about_hares.endswith("live on the heath.")
    assert "heath" not in f"{question} {about_her}".lower()


def test_a_name_in_lower_case_goes_where_its_document_capitalises_it():
    _, text = disguised("We met Orla there. " * 12 + "thanks orla")
    assert "orla" not in text.lower()


def test_a_rare_word_that_opens_a_sentence_stays():
    _, text = disguised("Regrettably, we met Kelly. Emboldened, she left.")
    assert text.startswith("Regrettably, we met") and "Emboldened" in text and "Kelly" not in text


@pytest.mark.parametrize("seed", range(3))
def test_a_and_an_still_fit(seed):
    _, text = disguised("It is an Oxbury or an Ealing firm, with a Dubrow and a Kessling.", seed=seed)
    assert re.fullmatch(r"It is (an [AEIOU]\w+( or | firm, with ))+(a [^AEIOU]\w+( and |\.))+", text)


def test_a_decade_stays_and_one_that_was_worked_out_skips_its_task():
    rows = [
        {"id": decade, "question": "In which decade?", "answer": decade, "gold_doc_ids": GOLD[:1]}
        for decade in ("1960s", "1980s")
    ]
    assert [task.answers for task in load(1, tasks=rows).tasks] == [("1980s",)]


def test_a_folders_file_names_are_disguised_too(tmp_path):
    (tmp_path / "Kessling").mkdir()
    (tmp_path / "Kessling/dubrow.txt").write_text("We met Marie Dubrow at the Kessling Institute.")
    env = load(1, tasks=[Task("t", "Who?", ("Dubrow",))], corpus=str(tmp_path))
    episode = env.start(env.tasks[0])
    shown = (
        episode.call("search_corpus", {"query": "institute"}).text + episode.call("list_documents", {}).text
    )
    assert ".txt" in shown and not re.search("(?i)kessling|dubrow", shown)


def test_excluded_documents_follow_their_new_ids():
    task = Task("t", "Who?", ("Dubrow",), labels={"excluded": GOLD[:1]})
    env = load(1, tasks=[task])
    assert env.corpus.document(env.tasks[0].labels["excluded"][0])
