"""Scores a LangChain pipeline on a folder and a sheet. It needs `pip install langchain-text-splitters`."""

from pathlib import Path

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import FakeListChatModel
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_text_splitters import RecursiveCharacterTextSplitter

import searcharena


class Keywords(Embeddings):  # these two stand in for your embedding model and your chat model
    def embed_query(self, text):
        return [0.1, *(float(word in text) for word in ("second press", "Pippin", "engineer", "services"))]

    def embed_documents(self, texts):
        return list(map(self.embed_query, texts))


model = FakeListChatModel(responses=["Oakhanger Works", "£18.40", "Piet Halloran", "Brindle Refrigeration"])

texts = [path.read_text(encoding="utf-8") for path in Path("examples/documents").rglob("*.*")]
pieces = RecursiveCharacterTextSplitter(chunk_size=300, chunk_overlap=0).create_documents(texts)
retriever = InMemoryVectorStore.from_documents(pieces, Keywords()).as_retriever(search_kwargs={"k": 1})
answer = ChatPromptTemplate.from_template("Answer briefly from this: {context}\n\n{question}") | model
chain = {"question": RunnablePassthrough(), "context": retriever} | RunnablePassthrough.assign(answer=answer)

env = searcharena.load(tasks="examples/questions.csv", corpus="examples/documents", reward="strict")
run = searcharena.evaluate(env, lambda episode: chain.invoke(episode.task.question), out="langchain-run")
print({name: run.summary["metrics"][name]["mean"] for name in ("reward", "exact_match", "recall")})
