"""Results as the tables of search.md. A row is a label and one figure, or the ratio of two."""

OF_A_CORPUS = [
    ("`search_corpus` step, ms", "search step"),
    ("step ÷ bare tantivy", "search step", "search tantivy"),
    ("step ÷ bm25s", "search step", "search bm25s"),
    ("step ÷ Chroma", "search step", "search Chroma"),
    ("an episode's fourth search ÷ bare tantivy", "search fourth", "search tantivy"),
    ("`Corpus.search`, ms", "search searcharena"),
    *((f"{peer} query, ms", f"search {peer}") for peer in ("tantivy", "bm25s", "Chroma")),
    ("Two threads ÷ one: `Corpus.search`", "threads searcharena"),
    ("Two threads ÷ one: whole step", "threads step"),
    ("Two threads ÷ one: bare tantivy", "threads tantivy"),
    ("Build, CPU s", "build searcharena"),
    *((f"{p}'s build ÷ ours", f"build {p}", "build searcharena") for p in ("tantivy", "bm25s", "Chroma")),
    ("Build's peak memory, MB", "peak searcharena"),
    *((f"{peer}'s peak, MB", f"peak {peer}") for peer in ("tantivy", "bm25s", "Chroma")),
    ("Index on disk with the text, MB", "disk searcharena"),
    ("tantivy's without it, MB", "disk tantivy"),
    ("Opening the index, ms", "open"),
    ("Imports before that, ms", "import"),
    ("Own memory of a further process, MB", "own memory"),
    ("Grep for a rare word, ms", "grep word"),
    ("Full scan ÷ grep: rare word", "scan word", "grep word"),
    ("Full scan ÷ grep: phrase", "scan phrase", "grep phrase"),
    ("Full scan ÷ grep: the worst of those", "grep worst"),
    ("Full scan ÷ grep: `(?i)` word", "scan any case", "grep any case"),
    ("Full scan ÷ grep: no literal", "scan no literal", "grep no literal"),
    ("Step with `maxscore`, CPU ms", "cpu maxscore"),
    ("that step ÷ a bm25s query", "cpu maxscore", "cpu bm25s"),
    ("A step with the default ÷ a bm25s query", "cpu default", "cpu bm25s"),
    ("The same without numba", "cpu without numba", "cpu bm25s"),
    ("Share of queries with the same hits from both engines", "same hits"),
    ("Its further build, CPU s", "build maxscore"),
    ("That build's peak memory, MB", "peak maxscore"),
    ("Its postings on disk, MB", "disk maxscore"),
]
OTHERS = [
    ("SciFact, nDCG@10", "scifact"),
    ("Pooled HotpotQA, recall@5", "hotpotqa-pooled"),
    ("Pooled MuSiQue, recall@5", "musique-pooled"),
    ("SciFact with `maxscore`", "scifact maxscore"),
    ("Pooled HotpotQA with `maxscore`", "hotpotqa-pooled maxscore"),
    ("Pooled MuSiQue with `maxscore`", "musique-pooled maxscore"),
    ("Runner, requests a second", "runner"),
    ("runner ÷ plain client loop", "runner", "plain loop"),
    ("runner ÷ tuned client loop", "runner", "tuned loop"),
    ("Episodes in the memory run", "episodes"),
    ("Own memory after a tenth of them, MB", "early"),
    ("Own memory after half, MB", "middle"),
    ("Own memory at the end, MB", "late"),
]


def markdown(results):
    columns = {}
    for result in results:
        title = f"{result['corpus']}, {result['size']:,}" if result["corpus"] else "Figure"
        columns.setdefault(title, {}).update(result["figures"])
    others = {"Figure": columns.pop("Figure", {})}
    return "\n\n".join(filter(None, [_table(OF_A_CORPUS, columns), _table(OTHERS, others)]))


def _table(rows, columns):
    lines = [[label, *(_cell(figures, *names) for figures in columns.values())] for label, *names in rows]
    lines = [[cell or "not measured" for cell in line] for line in lines if any(line[1:])]
    head = [["", *columns], ["---", *["---:"] * len(columns)]]
    return "\n".join(f"| {' | '.join(line)} |" for line in head + lines) if lines else ""


def _cell(figures, name, over=None):
    if name not in figures or (over and over not in figures):
        return None
    value = figures[name] / figures[over] if over else figures[name]
    digits = 0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 or over else 3
    return f"{value:,.{digits}f}"
