import pytest

from searcharena import Corpus
from searcharena.retrieval.lexical import queries, words

# A query, the text that it means, and a text that plain words rank as high or higher.
CASES = [
    ("10.4.7", "Build 10.4.7 shipped late today.", "Build 7.10.4 shipped."),
    ("v3.11", "Needs runtime 3.11.4 or newer.", "Needs runtime 11.3."),
    ("2031-06-09", "Signed on 2031-06-09 at noon.", "Signed on 2031-09-06."),
    ("hepatitis A", "Hepatitis A spreads through water.", "A hepatitis E case."),
    ("hepatitis a", "Hepatitis A spreads through water.", "A hepatitis E case."),
    ("IT helpdesk", "Our IT helpdesk closes early.", "It is the helpdesk."),
    ("it helpdesk", "Our IT helpdesk closes early.", "It is the helpdesk."),
    ("WHO bulletin", "A bulletin from the WHO arrived.", "Who wrote the bulletin?"),
    ("US tariff", "The tariff in the U.S. rose.", "The tariff hurts us."),
    ("Will Turner", "Will Turner forged the sword.", "Turner will paint."),
    ("Where did Will Turner work?", "Will Turner forged the sword.", "Turner will paint."),
    ("will turner", "Will Turner forged the sword.", "Turner will paint."),
    ("F# tutorial", "A long tutorial on F#.", "A tutorial on F."),
    ("c++ compiler", "A fast C++17 compiler.", "A C compiler."),
    ("C compiler", "A C compiler.", "A C++ compiler"),
    ("Disney+", "Streaming on Disney+ tonight.", "Disney parks."),
    (".NET", "Ported to .NET last year.", "A net."),
    ("48250", "It cost 48,250 euros.", "It cost 250 euros."),
    ("48250", "It weighs 48\u202f250 tonnes.", "It cost 250 euros."),
    ("91,736", "There were 91736 voters present.", "91 of 736."),
    ("6.25", "Rates hit 6.25 percent.", "625 of 25.6."),
    ("5550142", "Phone 555-0142 now.", "Phone 555."),
    ("check-in", "The checkin opens early.", "Check it."),
    ("followup", "Send a follow\u2011up soon.", "Follow me."),
    ("log book", "Fill the logbook.", "Nothing here."),
    ("doorbell", "The door bell rang.", "A door."),
    ("QX7781", "Part QX-7781 failed.", "Part QX-7718 failed."),
    ("ZK 4410", "Part ZK4410 failed.", "Nothing here."),
    ("retry count", "Set maxRetryCount higher.", "Nothing here."),
    ("max_retry_count", "Set maxRetryCount higher.", "Count the retries, max."),
    ("readTimeout", "Lower the read_timeout value.", "A timeout."),
    ("OBrien", "Ask O’Brien first.", "Ask Brien."),
    ("plug in", "Install the plugin.", "Nothing here."),
    ("stand by", "Put it on stand-by.", "Nothing here."),
    ("on boarding", "Read the onboarding notes.", "Nothing here."),
    ("to do", "Keep a todo.", "Nothing here."),
    ("A 380", "Fly the A380.", "Fly the B380."),
    ("A 350", "Board the A 350 here.", "Board a B 350."),
    ("a350", "Board the A 350 here.", "Board a B 350."),
    ("optin", "Members opt in.", "Members opt."),
    ("opt-in", "Members opt in.", "Members opt."),
    ("setup", "We set up camp.", "We set camp."),
    ("wifi", "The Wi Fi dropped.", "Nothing here."),
    ("ebook", "An e book.", "A book."),
    ("What is hepatitis a", "Hepatitis A spreads through water.", "A hepatitis E case."),
    ("Has Lena had hepatitis a?", "Hepatitis A spreads through water.", "A hepatitis E case."),
    ("hepatitis a's cause", "Hepatitis A spreads through water.", "A hepatitis E case."),
    ("Will turner", "Will Turner forged the sword.", "Turner will paint."),
    ("will Turner", "Will Turner forged the sword.", "Turner will paint."),
    ("Will Émile", "Will Émile sings well.", "Émile will."),
    ("Will Шмидт", "Will Шмидт sings well.", "Шмидт will."),
    ("Änderung", "Lies letzteÄnderung.", "Nothing here."),
    ("имя", "Call получитьИмя.", "Nothing here."),
    ("Will Hunting", "Ask Will\nHunting today.", "Hunting will."),
    ("annex A", "See Annex\r\n  A today.", "A long annex."),
    ("J#", "Written for J#10 once.", "Written by J."),
    ("Q#", "Tuned to Q♯ once.", "Tuned by Q."),
    ("X++17", "Use X++17 for ten days.", "X++ in 17 days."),
    ("5551234567", "Call (555) 123-4567.", "Call 555-4567-123."),
    ("2025550188", "Call +1 202 555 0188 24 hours a day.", "Call 555-4567-123."),
    ("3035550177", "Call +1-303-555-0177.", "Call 555-4567-123."),
    ("+14155550133", "Call (415) 555-0133.", "Call 555-4567-123."),
    ("(617) 555-0122", "Call +16175550122.", "Call 555-4567-123."),
]


@pytest.fixture(scope="module")
def corpus():
    texts = dict.fromkeys([*(wrong for _, _, wrong in CASES), *(right for _, right, _ in CASES)])
    return Corpus.open([{"id": text, "text": text} for text in texts])


@pytest.mark.parametrize(("query", "right", "wrong"), CASES, ids=ascii)
def test_the_exact_name_comes_before_its_look_alike(corpus, query, right, wrong):
    assert next(hit.text for hit in corpus.search(query) if hit.text in (right, wrong)) == right


def test_a_repeated_word_is_looked_up_once_and_counts_each_time():
    reader = queries.QueryReader(lambda term: term in ("fish", "chip"))
    assert reader.weights("fish " * 1200 + "chips") == (("chip", 1), ("fish", 1200))
    assert reader.weights("fish," * 1200 + "chips") == (("chip", 1), ("fish", 1200))


def test_a_long_query_keeps_its_rarest_terms():
    chunks_with = {f"w{n}": n for n in range(1, 1000)}
    weights = queries.QueryReader(lambda term: chunks_with.get(term, 0)).weights(
        " ".join(reversed(chunks_with))
    )
    assert {term for term, _ in weights} == set(list(chunks_with)[: queries.MAX_TERMS])


def test_keeping_capitals_changes_no_plain_term():
    text = "ÉCOLE Straße STRAẞE ΟΔΟΣ οδός İzmir ŁÓDŹ ǅ ﬁn ＩＴ ᾈδης ЁЖ Ꭰꭰ 東京"
    analyze = words.analyzer().analyze
    assert analyze(words.fold_keeping_capitals(text)) == analyze(words.fold(text))
    assert words.fold("Émile Ж") == "emile ж"
