"""Real LangChain and LlamaIndex pipelines, with scripted models, on a folder and a sheet."""

import csv
import json
import re
import runpy
import socket
import zlib

import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import FakeListChatModel
from langchain_core.load import dumpd
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_text_splitters import RecursiveCharacterTextSplitter
from llama_index.core import SimpleDirectoryReader, VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.llms import MockLLM
from llama_index.core.node_parser import TokenTextSplitter

import searcharena
from benchmarks.locating import measure
from searcharena.runs.folder import Run
from tests.support import ROOT, write_jsonl

FOLDER, SHEET = ROOT / "examples/documents", ROOT / "examples/questions.csv"
ROWS = list(csv.DictReader(SHEET.read_text(encoding="utf-8").splitlines()))


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *args, **kwargs: pytest.fail(f"Looked up {host}"))


class WordCounts(Embeddings):
    def embed_query(self, text):
        buckets = {zlib.crc32(word.encode()) % 4096 for word in re.findall(r"\w{4,}", text.lower())}
        return [float(bucket in buckets) for bucket in range(4096)]

    def embed_documents(self, texts):
        return list(map(self.embed_query, texts))


@pytest.fixture(scope="module")
def store():
    files = (path for path in sorted(FOLDER.rglob("*")) if path.is_file())
    whole = [Document(path.read_text(encoding="utf-8"), metadata={"source": str(path)}) for path in files]
    pieces = RecursiveCharacterTextSplitter(chunk_size=300, chunk_overlap=0).split_documents(whole)
    return InMemoryVectorStore.from_documents(pieces, WordCounts())


class NodeWordCounts(BaseEmbedding):
    def _get_text_embedding(self, text):
        return WordCounts().embed_query(text)

    _get_query_embedding = _get_text_embedding

    async def _aget_query_embedding(self, query):
        return self._get_text_embedding(query)


@pytest.fixture(scope="module")
def index():
    documents = SimpleDirectoryReader(FOLDER, recursive=True).load_data()
    splitter = TokenTextSplitter(chunk_size=300)
    return VectorStoreIndex.from_documents(
        documents, embed_model=NodeWordCounts(), transformations=[splitter]
    )


@pytest.fixture
def nodes(index):
    return index.as_retriever(similarity_top_k=1)


def scored(cli, tmp_path, rows):
    write_jsonl(tmp_path / "answers.jsonl", rows)
    result = cli("score", "answers.jsonl", "--tasks", SHEET, "--corpus", FOLDER, "--out", "run")
    assert result.returncode == 0, result.stderr
    return [record["reward"] for record in Run("run").records()]


def test_the_example_pays_its_one_wrong_answer_only_for_the_evidence(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    run = runpy.run_path("examples/langchain_pipeline.py")["run"]
    assert [record["reward"] for record in run.records()] == pytest.approx([1, 0.4, 1, 1])


@pytest.mark.parametrize("save", [dumpd, Document.model_dump, lambda document: document.page_content])
def test_a_langchain_chains_output_is_scored(cli, tmp_path, store, save):
    model = FakeListChatModel(responses=[row["Answer"] for row in ROWS])
    answering = ChatPromptTemplate.from_template("{context}\n{question}") | model
    retrieving = {"question": RunnablePassthrough(), "context": store.as_retriever(search_kwargs={"k": 1})}
    chain = retrieving | RunnablePassthrough.assign(answer=answering)
    outputs = [chain.invoke(row["Question"]) for row in ROWS]
    rows = [o | {"answer": o["answer"].content, "context": list(map(save, o["context"]))} for o in outputs]
    assert scored(cli, tmp_path, rows) == [1] * len(ROWS)


def test_an_agent_may_return_a_query_engines_response(tmp_path, index):
    engine = index.as_query_engine(llm=MockLLM(max_tokens=1), similarity_top_k=1)
    env = searcharena.load(tasks=SHEET, corpus=FOLDER, reward="evidence")
    run = searcharena.evaluate(env, lambda episode: engine.query(episode.task.question), tmp_path)
    assert [(record["answer"], record["reward"]) for record in run.records()] == [("text", 1)] * len(ROWS)


def test_llamaindexs_saved_nodes_are_scored(cli, tmp_path, nodes):
    rows = [
        {
            "query": row["Question"],
            "response": row["Answer"],
            "source_nodes": [json.loads(node.model_dump_json()) for node in nodes.retrieve(row["Question"])],
        }
        for row in ROWS
    ]
    assert scored(cli, tmp_path, rows) == [1] * len(ROWS)


@pytest.mark.parametrize("way", ["documents", "with scores", "async documents", "nodes", "async nodes"])
def test_each_frameworks_retriever_finds_the_corpus_documents(tmp_path, store, nodes, way):
    retriever = {
        "documents": store.similarity_search,
        "with scores": store.similarity_search_with_score,
        "async documents": store.asimilarity_search,
        "nodes": lambda query, k: nodes.retrieve(query),
        "async nodes": lambda query, k: nodes.aretrieve(query),
    }[way]

    async def play(episode):
        found = episode.call("search_corpus", {"query": episode.task.question, "k": 1})
        episode.call("submit_answer", {"answer": "unknown", "supporting_doc_ids": found.chunk_ids})

    env = searcharena.load(tasks=SHEET, corpus=FOLDER, retriever=retriever)
    assert searcharena.evaluate(env, play, tmp_path).summary["metrics"]["recall"]["mean"] == 1


def test_another_pdf_readers_passages_are_located_on_their_pages(data):
    counts = measure([data / "financebench/pdfs/ULTABEAUTY_2023Q4_EARNINGS.pdf"], 1000)
    assert counts["on its page, by its text alone"] >= 0.95 * counts["passages"] > 0
