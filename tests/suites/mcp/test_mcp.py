"""The official SDK's client starts `searcharena mcp` on a folder, as a coding assistant does."""

import json
import os
import re
import shutil
import subprocess

import anyio
import pytest
from mcp import Client, StdioServerParameters, stdio_client

from searcharena import Corpus
from tests.documents.made import pdf, xlsx
from tests.documents.test_files import write
from tests.support import ROOT, calls, in_order, write_jsonl

COMMAND = shutil.which("searcharena")
PAGES = [f"Page {n} is about topic{n}.\n" + "The same filler again.\n" * 45 for n in range(1, 31)]


@pytest.fixture
def folder(tmp_path):
    files = {
        "manual.pdf": pdf(*PAGES),
        "pay.xlsx": xlsx({"Rates": {"A1": ["Grade", "Hotel cap"], "A2": ["Staff", 140]}}),
        "hr/leave.txt": "Staff get 28 days of paid leave.",
        "scan.pdf": pdf(""),
    }
    return write(tmp_path / "documents", files)


def converse(arguments, talk):
    server = StdioServerParameters(command=COMMAND, args=list(map(str, arguments)), env=dict(os.environ))

    async def run():
        async with Client(stdio_client(server)) as client:

            async def call(name, fails=False, **values):
                result = await client.call_tool(name, values)
                assert result.is_error == fails, result
                return result.content[0].text

            await talk(call, [tool.name for tool in (await client.list_tools()).tools])

    anyio.run(run)


def test_search_grep_and_read(folder):
    async def talk(call, tools):
        assert tools == ["search", "grep", "read", "list_documents"]
        found = await call("search", query="hotel cap")
        assert found == "[pay.xlsx_chunk_0] pay (sheet Rates)\nRates\nGrade | Hotel cap\nStaff | 140"
        assert "[hr/leave.txt_chunk_0]" in await call("grep", pattern=r"\d+ days")
        assert (
            await call("read", id="hr/leave.txt") == "[hr/leave.txt] leave\nStaff get 28 days of paid leave."
        )
        assert "Skipped scan.pdf" in await call("search", query="zebra")

        parts = [await call("read", id="manual.pdf")]
        while following := re.search(r"goes on: read (\S+)$", parts[-1]):
            parts.append(await call("read", id=following[1]))
        assert len(parts) == 3 and "--- page 7 ---\nPage 7 is" in parts[0]
        assert re.findall(r"topic(\d+)", "".join(parts)) == [str(n) for n in range(1, 31)]
        assert "".join(parts).count("filler") == 30 * 45

        write(folder, {"hr/leave.txt": "Staff get 31 days of paid leave."})
        assert "31 days" in await call("search", query="paid leave", k=1)

    converse(["mcp", folder], talk)


def test_bad_arguments_are_explained_and_the_server_goes_on(folder):
    outside = write(folder.parent, {"outside.txt": "not served"}) / "outside.txt"

    async def talk(call, tools):
        assert "query" in await call("search", fails=True)
        assert "50" in await call("search", fails=True, query="leave", k=10**6)
        assert "limit" in await call("search", fails=True, query="leave " * 10**4)
        assert "(" in await call("grep", fails=True, pattern="(")
        for name in ("../outside.txt", str(outside), "manual.pdf_chunk_999"):
            assert "no document or passage" in await call("read", fails=True, id=name)
        assert "28 days" in await call("search", query="leave")

    converse(["mcp", folder], talk)


def test_finding_ones_way(folder):
    async def talk(call, tools):
        assert "[manual.pdf] manual (30 pages)" in await call("list_documents")
        assert await call("list_documents", within="hr") == "[hr/leave.txt] leave"
        assert "pay.xlsx" not in await call("search", query="staff", within="HR")
        assert "Paths look like" in await call("grep", fails=True, pattern="a", within="nowhere")
        assert await call("read", id="manual", page=7) == f"[manual.pdf] manual (page 7)\n{PAGES[6].strip()}"
        assert "Staff | 140" in await call("read", id="pay.xlsx", page="Rates")
        assert "from 1 to 30" in await call("read", fails=True, id="manual.pdf", page=31)

        found = []
        while "No more" not in (text := await call("grep", pattern=r"topic\d+", k=7, within="manual")):
            found += re.findall(r"(?m)^\[(\S+)\]", text)
        assert (
            found == [hit.chunk_id for hit in Corpus.open(folder).grep(r"topic\d+", 100)] and len(found) > 21
        )
        assert found[0] in await call("grep", pattern=r"topic\d+", k=7, within="manual")

    converse(["mcp", folder], talk)


def test_rows_keep_the_short_tools_and_an_unknown_argument_is_named(tmp_path):
    async def talk(call, tools):
        assert tools == ["search", "grep", "read"]
        said = await call("search", query="owl", within="b")
        assert said == "[a_chunk_0]\nOwls hunt.\n\nIgnored 'within': search takes only query, k."

    converse(["mcp", write_jsonl(tmp_path / "rows.jsonl", [{"id": "a", "text": "Owls hunt."}])], talk)


def test_a_model_adds_ask(folder, model_server):
    script = in_order(
        calls(("search_corpus", {"query": "hotel cap"})),
        calls(("submit_answer", {"answer": "140", "supporting_doc_ids": ["pay.xlsx_chunk_0"]})),
    )

    async def talk(call, tools):
        assert tools == ["search", "grep", "read", "list_documents", "ask"]
        said = await call("ask", question="What is the hotel cap of staff?")
        assert said == '140\n\n[pay.xlsx_chunk_0] pay (sheet Rates): "Staff | 140"'

    converse(["mcp", folder, "-m", "m", "-b", model_server(script).url], talk)


def test_the_lines_in_the_manual_start_a_server():
    page = (ROOT / "docs" / "ask.md").read_text()
    server = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])["mcpServers"]["documents"]
    assert server["command"].endswith("/searcharena")

    async def talk(call, tools):
        assert "£21.75" in await call("search", query="Fenwick Pippin")

    converse([*server["args"][:-1], ROOT / "examples" / "documents"], talk)


def test_a_wrong_folder_ends_the_command(tmp_path):
    done = subprocess.run([COMMAND, "mcp", tmp_path / "nowhere"], capture_output=True, text=True, input="")
    assert (done.returncode, done.stdout) == (2, "") and "no file or folder" in done.stderr
