"""Your search engine as the retriever, through its own client: `pip install meilisearch`.

searcharena eval --tasks questions.jsonl -a '{"retriever": "examples/meilisearch_retriever.py:search"}'
"""

import os

import meilisearch

client = meilisearch.Client(os.environ["MEILI_URL"], os.environ.get("MEILI_KEY"), timeout=30)
index = client.index(os.environ.get("MEILI_INDEX", "documents"))


def search(query: str, k: int) -> list[dict]:
    """`doc_id` is what the tasks call the document."""
    options = {"limit": k, "showRankingScore": True}
    return [
        {"doc_id": hit["id"], "title": hit.get("title"), "text": hit["text"], "score": hit["_rankingScore"]}
        for hit in index.search(query, options)["hits"]
    ]
