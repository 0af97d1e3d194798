"""How much of a task file's evidence a reader has to cite, and whether a cover earns anything.

python benchmarks/evidence.py TASKS CORPUS
"""

import argparse
from collections import Counter

import searcharena
from searcharena import Passage
from searcharena.grading.evidence import weigh


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks")
    parser.add_argument("corpus")
    options = parser.parse_args()
    env = searcharena.load("context-1", tasks=options.tasks, corpus=options.corpus, max_examples=-1)
    fewest, establishing, covers = Counter[int](), [], 0
    for fact in (fact for task in env.tasks for fact in task.facts):
        hits = env.corpus.chunks(fact.places[0].doc_id)
        chunks = [Passage(hit.chunk_id, hit.doc_id, hit.start, hit.end, (0, 0), 0) for hit in hits]
        fewest[len(weigh([fact], chunks).useful)] += 1
        establishing.append(sum(weigh([fact], [chunk]).complete for chunk in chunks))
        covers += weigh([fact], chunks[:1]).complete
    print(f"Facts by the fewest chunks that establish them: {dict(sorted(fewest.items()))}")
    print(f"Chunks that establish a fact alone: at most {max(establishing)}, {sum(establishing)} in all")
    print(f"Facts that their document's first chunk establishes: {covers} of {fewest.total()}")


if __name__ == "__main__":
    main()
