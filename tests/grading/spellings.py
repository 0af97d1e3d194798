"""Labels, each with model-written answers that are right and answers that are wrong. " | " parts them."""

TABLE = [
    (
        "Oslo",
        r"OSLO. | Ｏｓｌｏ | “Oslo” | *Oslo* | `Oslo` | in Oslo"
        r" | - Oslo | The answer is Oslo. | **Answer:** Oslo"
        r" | **Answer: Oslo** | $\boxed{\text{Oslo}}$"
        r" | \[ \boxed{Oslo} \] | Oslo</s> | Oslo<｜end▁of▁sentence｜>"
        r" | It is not Bern, so the answer is \boxed{Oslo}."
        r" | **Oslo** is the capital. | Oslo [a_chunk_0]"
        r" | The country is **Norway**. Its capital is **Oslo**."
        r" | <thinking>Bern?</thinking>Oslo | 答案：Oslo"
        r" | Bern?</think>Oslo | <answer>Oslo"
        r" | <answer>**Oslo**</answer> | The capital of Norway is **Oslo**."
        ""
        ""
        " | <|channel|>analysis<|message|>Bern<|end|>"
        "<|start|>assistant<|channel|>final<|message|>Oslo<|return|>"
        " | ```text\nOslo\n```"
        " | Final Answer: Oslo\nNo other city fits. | <answer>Oslo</answer>\nNot much else.",
        r"Oslo? | Oslo/Bern | Oslo, Bern | Oslo (or Bern)"
        r" | maybe Oslo | ~~Oslo~~ | ¬Oslo | ≠ Oslo | !Oslo | Oslo ❌"
        r" | **Oslo** or Bern | not **Oslo** | **Bern** **Oslo**"
        r" | **Bern**, **Oslo** | Bern, **Oslo** | **Oslo** Bern"
        r" | It is **Oslo** and Bern. | It is Bern, **Oslo**."
        r" | It isn't **Oslo**. | It is **Oslo**. Or Bern."
        r" | It is **Bern**. It is **Oslo**."
        r" | \boxed{Bern} \boxed{Oslo} | \boxed{Oslo} or Bern | not \boxed{Oslo}"
        r" | <answer>Bern</answer><answer>Oslo</answer> | <answer>Oslo</answer> or Bern | **Oslo**fjord"
        r" | Answer: Bern or Answer: Oslo | Wrong answer: Oslo"
        r" | Oslo<|eot_id|>Bern | <think>Oslo | non-**Oslo**"
        r" | The answer is not Oslo | **Bern** or \boxed{Oslo}"
        r" | It is probably **Oslo**. | Oslo <|or Bern|>"
        """ | {"answer": "Bern"} {"answer": "Oslo"}"
        " | {"answer": "Oslo"} or Bern | not {"answer": "Oslo"}"""
        " | 1. **Bern**\n2. **Oslo** | Bern\n**Oslo** | Final Answer: Oslo\nor Bern | Oslo\nBern"
        " | Candidates:\n- Bern\n- **Oslo** | \\boxed{Bern}\nor\nFinal Answer: Oslo",
    ),
    (
        "28",
        r"twenty-eight | 28.0 | +28 | ２８ | ٢٨ | २८ | 2.8e1"
        r" | 28 desks | 28 people | $28 | **28** days | $28$"
        r" | They won **28** games in all. | 28 parties | 28 cities | 28 months | exactly 28 | 28!"
        " | 28 [29]",
        "28 or 29 | 28 million | 28 millions | 28 no | 28 29"
        " | 28 (29) | 28+ | ~28 | ≈28 | 28% | 28k | 28M"
        " | 28 M | 28 thousands | 28 dozens | 28 tenths | 28 plus"
        " | 28 less | 28 perhaps | 28 ish | 28 tops | 28 max"
        " | 28 upwards | about 28 | over 28 | 28-29 | 28/29 | -28"
        " | - 28 | –28 | 28- | 028 | 2 8 | 28 BC | 28 pm | 28²"
        " | 28 twenties | 28 May | -**28** | **28** million"
        " | It is **28** million. | It is over **28**. | **28**.5"
        " | It is 1**28**. | It is **28**%. | It is **28**,000. | **28**+ | It is **28** to 29. | 28½",
    ),
    (
        "28 days",
        "28 | 4 weeks | twenty-eight days | 28-day",
        "28 weeks | **28** weeks | 28 desks | 28 days ago",
    ),
    (
        "$325.9 million",
        r"$325.9M | USD 325.9 mn | US$325,900,000 | $0.3259 billion | 325.9 million | 325.9m dollars"
        r" | \boxed{\$325.9 \text{ million}} | $325.9 million USD | 3.259 × 10⁸ dollars | 3.259亿美元",
        "$325.9 | 325.9 | $326 million | C$325.9 million | $325.9 million euros | -$325.9 million | $325.9bn",
    ),
    ("-$5", "$-5 | minus five dollars | −5 USD", "$5 | (5) | --5 | -£5"),
    ("£5", "5 pounds | GBP 5 | 500 pence", "5 lb | 5 pence"),
    ("1,200.50", "1200.5 | 1 200.5 | 1.200,50 | 1'200.50", "1.2005 | 120050 | 1,200"),
    (
        "1234567",
        "12,34,567 | one million two hundred thirty-four thousand five hundred and sixty-seven",
        "1234",
    ),
    ("0.5", r"½ | 1/2 | .5 | zero point five | \frac{1}{2}", "5 | 1/5 | 0.5% | 1-2"),
    (
        "12%",
        r"12 per cent | 12 | \boxed{12\%} | twelve percent",
        "12 percentage points | 12‰ | 0.12% | 12 kg",
    ),
    ("2.5 kg", "2500 g | 2.5kg | 2½ kilograms", "2.5 g | 2.5 km | 2.5 kg/m"),
    ("5 MW", "5 megawatts | 5000 kW | 5 mw", "5 mW | 5 MWh"),
    ("5 MB", "5 megabytes", "5 Mb | 5 GB"),
    ("4,653 °F", "4653 degrees Fahrenheit | 4653℉", "4653 °C"),
    ("728,000 ft²", "728000 square feet", "728,000 ft | 728,000 ft³"),
    ("$5-10 million", "$5 million to $10 million | between 5 and 10 million dollars", "$5 million | $5-10"),
    (
        "1914–1918",
        "1914-18 | from 1914 to 1918 | 1914 - 1918",
        "1914 | 1914 or 1918 | 1914, 1918 | 1918-1914",
    ),
    (
        "1990",
        "in 1990 | AD 1990",
        "1990s | 1990's | by 1990 | from 1990 | c. 1990 | May 1990 | 1990 BC | pre-1990",
    ),
    ("323 BC", "323 B.C. | 323 BCE", "323 | 323 AD"),
    (
        "4 April 1975",
        "the fourth of April, 1975 | Apr. 4th 1975 | 04/04/1975"
        " | 1975年4月4日 | Friday, April 4, 1975 | 4-Apr-1975",
        "April 1975 | 4 April | 1975 | Monday, April 4, 1975 | before 4 April 1975 | 4-5 April 1975",
    ),
    ("1/12/2020", "01/12/2020 | 1-12-2020", "12/1/2020 | 1 December 2020 | January 12, 2020"),
    ("3:30 pm", "15:30 | 3.30 p.m.", "3:30 | 3:30 am | 330"),
    ("May 2008", "2008-05 | It was **May 2008** when it opened. | ## Answer\nMay 2008", "2008-06 | 2008"),
    ("2008-09", "2008–2009", "2008"),
    ("walnut", "**Final Answer**\nwalnut", "It is **walnut**, oak."),
    ("21st", "twenty-first", "21 | 22nd"),
    ("Python 3.10", "python 3.10", "Python 3.1 | Python 310"),
    ("12 Monkeys", "Twelve Monkeys", "12"),
    ("B", "b. | (B) | **B**", "A B | A, B | B+ | B- | B* | B♭ | A or B"),
    ("AB", "ab", "A, B | A/B"),
    ("Washington, D.C.", "Washington DC", "Washington"),
    ("AT&T", "AT&amp;T | AT & T", "ATT"),
    ("Łódź", "Lodz", "Lod"),
    ("Straße", "STRASSE", "Strase"),
    ("Αθήνα", "ΑΘΗΝΑ", "Αθην"),
    ("мой ёж", "МОЙ ЕЖ", "мои ёж"),
    ("مُحَمَّد", "محمد", "حمد"),
    ("दिल", "दिल।", "दाल | दल"),
    ("ข้าว", "“ข้าว”", "ขาว | ข่าว"),
    ("ガラス", "ｶﾞﾗｽ | 「ガラス」", "カラス"),
    ("北京", "答案是**北京**。", "不是北京 | 北京或上海 | 不是**北京** | **北京**、上海"),
]

ROWS = [
    (label, answer, right)
    for label, *answers in TABLE
    for right, written in zip((True, False), answers, strict=True)
    for answer in written.split(" | ")
]
