"""Model-written questions and labels as people type them, each with right answers and wrong ones."""

import random
from decimal import Decimal

import pytest

from searcharena import Task
from searcharena.grading.answer_kinds import is_right
from searcharena.grading.answers import matches

# A question and its label, then right answers, then wrong ones.
TABLE = """
What did the depot cost, in USD millions? = $2310.00
$2,310 million | 2310 | $2.31 billion | $2,310,000,000 | 2,310 million dollars
$2,310 billion | €2,310 million | $2.31 million | $2,310 thousand | $2,311 million

What did the depot cost? = $2310.00
$2,310 | The depot cost $2,310. | about $2,310 | $2,310 (as of May) | $2,310. The invoice says so.
$2,310 million | $2,310 (millions) | $2,310 (in thousands) | $2,310 ($2,400) | $2,310 (or so) | over $2,310

What were sales (£k)? = £4.5 million
4,500 | £4,500k | £4.5m
4.5 | £45m | $4,500k

How many days of leave do staff get? = 28
28 days | 4 weeks | Staff get 28 days of leave. | 28 days a year | 28 working days | 28 days, according to HR
28 weeks | 28 hours | 28 days ago | not 28 days | Staff get 28 or 30 days | 28 days (30 days) | half of 28

What percent of it was spent in May? = 36
36% | 36 percent
0.36% | 36 kg | 3.6%

What is the cap for hotels? = £90 per night
£90 | £90 a night | 90 pounds/night
£90 per week | $90 per night | £900

How many staff does the firm have? = approx. 164k
164,000 | Approximately 164,000 full-time employees | ~164,000 | 164,200
165,000 | 16,400 | over 164,000 | 164

What share is exported? = ~40%
About 40% | 40% | 39.8% | roughly 40 per cent
4% | 41% | at most 40%

How many books does it hold? = 8m+
Over 8 million (as of 2014) | more than 8 million printed volumes | at least 8,000,000
8 | under 8 million | over 80 million

How did margins change? = (0.4)%
-0.4% | Down 0.4% | a 0.4% decline | They fell by 0.4%. | (0.4%) | −0.4 percent
0.4% | up 0.4% | down -0.4% | up or down 0.4% | down 4%

By how much did sales fall? = 7%
7% | down 7% | Sales fell by 7%
up 7% | (7)% | 7 points

What was the result? = ($5.00)
-$5 | minus five dollars | ($5.00)
$5 | 5

What was the dividend? = 92c
$0.92 per share | 92 cents
$92 | 92 | £0.92

Which year had most ducks? = 2024 (180 ducks)
2024 | In 2024 | 2024 (180 ducks were counted) | 2024, according to the table
180 | 2023 | 2024 (2023) | by 2024 | 2024 or 2023

What share came in May? = 36%. This takes May for the fifth month.
36%
5 | 63%

How long is probation? = New staff serve 6 months.
6 months | six months
6 weeks | 6 desks

Was it 2019 or 2020? = 2020
2020
2019 2020 | 2019 or 2020 | 2020 was it 2019

When is the audit? = 9-Apr-25
9 April 2025 | 2025-04-09 | April 9, 2025 (see the plan)
9 April 2024 | 25 April 2009 | April 2025 | 9 April 2025 (10 April 2025)

When is the audit? = 4/23/25
23 April 2025
4 April 2025 | 23 April 2024

Is the lease renewable? = TRUE
yes. | true | Yes, for five years. | **Yes** - see clause 4 | Yes, for **five** years | Final Answer: Yes [2]
No | Yes and no | Yes, no | Yes. No. | Yes, maybe | Yes? | Yes, or not | Yesterday | Yes. Final Answer: No

Does the firm own its mills? = N
No it does not | No. It rents them, and has no plans to buy. | False
Yes | No idea | No, I don't know | No. The documents don't say. | No one | None | No, yes

Can leave be carried over? = Yes, up to 5 days
Yes | Yes, up to five days | Yes, with a manager's consent
No | Yes, up to 10 days | 5 days

Did the margin improve? = Yes. It went from 4.1% to 5.2%.
Yes, from 4.12% to 5.16% | Yes, by 1.1 points
Yes, from 9% to 12% | No, from 4.1% to 5.2%

Did it open, and if so when? = Yes, in 1990
yes, in 1990
Yes | Yes, in 1985

Which band recorded it? = Yes
yes
True | Y

What is the symbol of nitrogen? = N
n
No

Did wages increase or decrease in 2023? = Wages increased as a share of sales. This is for the fiscal year.
Increased | An increase | They rose, owing to new rates. | Up
Decreased | Increased or decreased | They did not increase | It rose, then fell | Maybe increased | Wages

Has the ratio improved or declined? = The ratio has slightly improved from 0.6 times to 0.7 times in the year.
Improved, from 0.5 to 0.55 | Improved (debts fell by more than cash did) | It has improved slightly.
Declined, though sales improved | Improved; declined | Improved, or it may have declined | Not improved

When did the mill open? = 5 October 1970
The mill opened on October 5, 1970. | 5 Oct 1970, at a ceremony in Brenn
The mill opened before 5 October 1970 | The mill closed on 5 October 1970 | 5 October 1970, or so they say

What share was spent in May? = 36.5%
About 36.5% ($73m of $200m) | 36.5%: May had $73m and the year $200m | 36.5% — $73m of $200m
36.5%, and 40% in June | 36.5%: no, it was 40% | 36.5% - 40% | $73m of $200m

Which depots close? = Brenn, Calder
Two depots: Calder and Brenn | The depots are: Brenn, Calder
Three depots: Brenn, Calder | Not these: Brenn, Calder | Dunmow: Brenn, Calder

Who built it? = Oda Brun (Kell Works)
Oda Brun | Oda Brun (Kell Works)
Kell Works | Oda Brun (Arne Works)

Who built it? = Oda Brun
Oda Brun (the chief engineer) | Oda Brun. She signed the plans.
Oda Brun (Piet Aal) | Oda Brun (with Piet Aal) | Oda Brun. Piet Aal. | Oda Brun (not in 1904)

Who signed it? = Oda Brun
Oda Brun [1, 2] | Oda Brun【4:0†a.pdf】 | Oda Brun (source: a.pdf) | **Oda Brun**[^1]. | Oda Brun [c7]
Oda Brun - Piet Aal | Oda Brun [Piet Aal] | Piet Aal [1]

Who owns it? = Northern Wool Traders (NWT)
NWT | Northern Wool Traders | Northern Wool Traders Ltd. | Northern Wool Traders, Inc.
Northern Wool | NW

Who owns it? = Harbow Ltd
Harbow
Harbow Inc | Ltd

Which licence is it under? = General Public License / GPL
GPL | The General Public License (GPL)
General | LGPL

Who are the inventors? = Ann Ek, Bo Li, Cy Oh
Cy Oh, Ann Ek and Bo Li | Ann Ek (of Oslo, in Norway); Bo Li; Cy Oh
Ann Ek | Ann Ek and Bo Li | Ann Ek, Bo Li, Cy Oh and Di Wu

What are the stops, in order? = Brenn, Calder and Dunmow
Brenn, Calder, Dunmow | Brenn → Calder → Dunmow
Calder, Brenn and Dunmow

What were the two prices? = $1,500 and $700
$1,500, $700
$700 and $1,500 | $1,500

Who buys the wool? = Oda Brun
Oda Brun, the buyer for Kell Works. | Oda Brun (purchasing) | Oda Brun, Head of Buying | Oda Brun (CFO)
Oda Brun, Piet Aal | Oda Brun, the buyer, Piet Aal | Oda Brun, Director Piet Aal | Oda Brun, piet

Who buys the flax? = Oda Brun
Oda Brun, Quality Manager | Oda Brun, who joined in May 2020 | Oda Brun – the Kell buyer
Oda Brun (the buyer), Piet Aal (the owner) | Oda Brun. The buyer is Piet Aal. | Oda Brun (1), Piet Aal (2)

Who buys the silk? = Oda Brun
Oda Brun, according to the Staff Handbook
Oda Brun. It was in fact another. | Oda Brun, which is a mistake | Oda Brun, the buyer or the owner

Who audits us? = Harbow Kell
Harbow Kell LLP of Brenn | Harbow Kell, based in Brenn | Harbow Kell LLP, a firm in Brenn
Harbow Kell LLP, Arne | Harbow Kell of Brenn | Harbow Kell LLP, Arne LLP | Harbow Kell, the Arne Works

What is the desk made of? = walnut
walnut (see the invoice)
walnut (oak) | walnut. It is oak. | walnut, the oak

Who are the wardens? = Ann Ek, Bo Li
Ann Ek (stores) and Bo Li (goods inwards). | Bo Li (Site Manager), Ann Ek (HR)
Ann Ek (Di Wu), Bo Li | Ann Ek (Di Wu, Cy Oh in 1904), Bo Li | Ann Ek (stores), Di Wu (sales)

How long is the leave? = 28 days
28 days (30 days for managers) | 28 days, up from 25 days | 28 days (4 weeks) | 28 days plus 8 bank holidays
28 days (30 days, 25 days) | 28 days. It is 30 days. | 28 days (now 30) | 28 days (6 weeks) | 28 days (25-30)

How much leave is there? = 28 days
28 days of paid leave | 28 days for full-time staff | 28 days (clause 4.2) | 28 days including holidays
28 days (± 5) | 28 days (less 3) | 28 days plus 2 days | 28 days for each year served | 28 days unpaid leave

What was the margin? = 5.2%
5.2% (2023: 4.9%) | 5.2%, compared with 4.9% a year before | 5.2% (4.9% in 2023)
5.2% (a loss) | 5.2% (6.1% adjusted) | 5.2%. The margin was 6.1%. | 5.2% of 6.1% | up to 5.2%

What were the takings? = $5 million
$5 million (2 × $2.5 million) | $5 million ($5,012,000)
$5 million (in Canadian dollars) | $5 million (loss) | $5 million, in thousands of units

When is the fair? = 9 April 2025
9 April 2025 (moved from 2 March) | 9 April 2025 (10:00 to 16:00)
9 April 2025 (moved to 10 May 2025) | 9 April 2025 (cancelled) | 9 April 2025. It is on 10 April 2025.

What is the most I can spend on a room? = £90 a night incl. breakfast and VAT
£90 | Up to £90 per night | £90 per night, including VAT and breakfast (since May 2024). | £90 (per night)
£90 (per week) | £90, per week | £90 a night excluding VAT | £90 plus VAT | at least £90 | £95 incl. VAT

What is the fee? = £50 for members
£50 | £50 for club members
£50 for guests | $50 for members | £50 (for guests)

What is the fee? = £50 plus 2% of the order
£50 plus 2% of the order
£50 | 2%

How much notice do we have to give? = 6 months in writing
At least six months' written notice, ending on or after the first two-year term (1 May 2027). | 6 months
6 months orally | 6 weeks in writing | 6 months, not in writing | up to 6 months | 6 months' verbal notice

How much notice is due? = 6 months
Six months' written notice | A minimum of 6 months | 6 months before the renewal
6 months' extra notice | over 6 months | 6 months or so

When must notice be given? = 3 months before renewal
three months before renewal
3 months | 3 months after renewal

How much is severance pay? = 2 weeks for each year served
two weeks for each year served
2 weeks

How much did the staff grow? = 12 people (140 to 152)
By 12 people, from 140 to 152 (about 8.6%). | 12 | 12 (140 to 152)
152 | 12% | down 12 | 12 (10 to 15) | by 12 weeks

What is the film? = 12 years a slave
12 Years a Slave
12 years | 12

Can the lease be renewed? = Yes
Yes, it can. | Yes. It can't be sublet. | Yes, the lease can be renewed
Yes, it can't | Yes. The lease cannot be renewed. | Yes. No it can't.

Is the lease renewable? = No
No, it isn't. | No, it is fixed. | No. The licence is renewable.
No, it is | No. The lease is renewable.

Did costs rise or fall? = They rose
Rose, though wages fell over the year
Sales rose, while costs fell in the year | Rose. They fell over the whole year.

Who signed? = Oda Brun, Works Director
Oda Brun | Dr Oda Brun (Director of Works)
Works Director | Oda Brun, Piet Aal Director | Oda Brun, the former director | Oda Brun, piet aal

What are the payment terms? = 45 days from invoice
45 days | Within 45 days of the invoice | 45 days from the date of a valid invoice
45 days from delivery | after 45 days | 45 days from invoice or 60

What is the rate? = 45p a mile for the first 900 miles
45p per mile for the first 900 miles
45p per mile for the first 500 miles | 45p per km for the first 900 miles

How many were recalled? = 412 units
412 units (batches 47 to 51) | 412 units from 1 May 2020
412 (96) | 412 units of half

Which item is it? = [41]
[41] | Final Answer: [41]
[42]
"""


@pytest.mark.parametrize("block", TABLE.strip().split("\n\n"), ids=lambda block: block.split("\n")[0])
def test_labels_as_people_type_them(block):
    heading, right, wrong = block.split("\n")
    question, label = heading.split(" = ")
    task = Task("t", question, (label,))
    assert [answer for answer in [label, *right.split(" | ")] if not is_right(task, answer)] == []
    assert [answer for answer in wrong.split(" | ") if is_right(task, answer)] == []


def test_a_figure_is_right_exactly_within_its_tolerance():
    rng = random.Random(0)
    for _ in range(200):
        label, gap = Decimal(rng.randrange(100, 10**5)) / 10, Decimal(rng.randrange(-300, 300)) / 100
        label = label.quantize(Decimal("0.1"))
        tolerance, margin = rng.choice(
            [
                ({}, 0),
                ({"absolute": 1.5}, Decimal("1.5")),
                ({"relative": 0.001}, label / 1000),
                ({"rounding": True}, Decimal("0.05")),
            ]
        )
        task = Task("t", "How far?", (f"{label} km",), labels={"tolerance": tolerance})
        answer = rng.choice([f"{label + gap} km", f"{(label + gap) * 1000:,} metres"])
        assert is_right(task, answer) == (abs(gap) <= margin), (task, answer)
        assert not is_right(task, f"{label + gap} kg") and not is_right(task, f"-{label} km")


def test_no_mixture_of_questions_labels_and_answers_raises():
    rng, words = random.Random(0), TABLE.split()
    for _ in range(600):
        question, label, answer = (" ".join(rng.choices(words, k=rng.randint(1, 6))) for _ in range(3))
        for labels in ({}, {"members": [[label], [question]]}, {"unanswerable": True}):
            is_right(Task("t", question, (label,), labels=labels), answer)
        assert is_right(Task("t", question, (label,)), label)


@pytest.mark.parametrize(
    ("answer", "label", "is_right"),
    [
        ("12 tCO2e (from 90 to 78)", "12 tCO2e (90 down to 78)", True),
        ("2% of the price (4 weeks at 0.5% a week)", "2% of the price (4 weeks x 0.5%)", True),
        ("Ann Ek, Managing Director", "Ann Ek (their MD)", True),
        ("13 tCO2e (from 90 to 78)", "12 tCO2e (90 down to 78)", False),
        ("12 tCO2e (or 90, or 78)", "12 tCO2e (90 down to 78)", False),
        ("12 tCO2e (actually 90 to 78)", "12 tCO2e (90 down to 78)", False),
    ],
)
def test_notes_that_say_the_same_in_other_words(answer, label, is_right):
    assert matches(answer, [label]) is is_right
