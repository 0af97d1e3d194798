"""Facts that a model picked from the public documents: a query, and the words that must come back."""

import pytest

from searcharena import Corpus

FACTS = {
    "sec-10k": [
        ("Apple total net sales 2024", "391,035"),
        ("Apple research and development expense 2024", "31,370"),
        ("Apple Services cost of sales", "25,119"),
        ("Apple shares of common stock outstanding, ending balance", "15,116,786"),
        ("NVIDIA accrued customer program accruals", "Customer program accruals | $4,880"),
        ("NVIDIA future purchase commitments by fiscal year", "2027 | 3,666"),
        ("NVIDIA net income for the year ended January 28, 2024", "29,760"),
        ("How many employees does NVIDIA have?", "36,000 employees"),
        ("Medicis rent expense", "$564,000"),
        ("Who manufactures DYNACIN?", "Schein manufactures"),
    ],
    "uspto": [
        ("inventor of transactional tunneling", "John Charles Croy"),
        ("patent assigned to Raytheon", "Raytheon Company"),
        ("examiner of the mid-dialog SIP patent", "Moustafa M Meky"),
        ("typical modulation frequency of AM LADAR", "30 MHz"),
        ("blood sugar shown by a virtual creature", "virtual creature"),
        ("when was the blood sugar simulation device filed", "Filed: 2004-04-23"),
        ("symmetric cipher for convergent encryption", "RC4"),
        ("US7272630B2 inventors", "John R. Douceur"),
        ("unknown message hardware processor claim", "1. A system for processing mid-dialog SIP"),
        ("cited thesis on scalable Internet telephony", "Singh"),
    ],
    "wikipedia": [
        ("arXiv annual budget", "$826,000"),
        ("arXiv ISSN", "ISSN | 2331-8422"),
        ("container size type code for a tank for gas", "48T8"),
        ("ISO container length code for 45 feet", "L | 45′"),
        ("Free Pascal stable release", "November 28, 2017"),
        ("OGLE project is led by", "Andrzej Udalski"),
        ("Who first published least squares?", "Legendre"),
        ("Who founded PBS?", "Hartford N. Gunn"),
        ("Cornell's first librarian", "Willard Fiske"),
        ("CFI code for convertible bonds", "D-C-"),
    ],
    "office": [
        ("freshwater ducks in 2022", "2022 | 170"),
        ("Microsoft number of employees", "Number of employees |"),
        ("Microsoft headquarters address", "One Microsoft Way"),
        ("who wrote the AutoGen paper", "Qingyun Wu"),
        ("what to buy at the market", "fresh bread"),
        ("where does Lorem Ipsum come from", "de Finibus"),
        ("comments in the AutoGen document", "12df-321a"),
        ("body of the test email", "This is the body"),
    ],
}
FILES = {"office": 14, "sec-10k": 3, "uspto": 5, "wikipedia": 39}


@pytest.mark.parametrize("kind", FACTS)
@pytest.mark.slow
def test_facts_are_in_the_top_five(data, kind):
    corpus = Corpus.open(data / kind)
    assert corpus.num_documents == FILES[kind]
    missed = [q for q, words in FACTS[kind] if not any(words in hit.text for hit in corpus.search(q, 5))]
    assert missed == []


@pytest.mark.slow
def test_filings_have_titles_and_no_xbrl_bookkeeping(data):
    corpus = Corpus.open(data / "sec-10k")
    assert corpus.document("aapl-10-k-2024-11-01.html").title == "Apple Inc. 10-K September 28, 2024"
    old = corpus.document("0000950153-99-001234.html")
    assert old.title.startswith("MEDICIS PHARMACEUTICAL CORPORATION 10-K")
    assert "unless either\nparty gives timely notice" in old.text  # a page number stood between them
    assert corpus.grep("us-gaap:|iso4217") == []


@pytest.mark.slow
def test_upstreams_mail_file_is_a_document_a_thread(data):
    corpus = Corpus.open(data / "chroma-tasks" / "inputs")
    assert corpus.search("Lena Brandt favour 2014-03-05", 1)[0].doc_id == "204"
