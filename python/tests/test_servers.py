"""The servers, with the official MCP client and a real LSP client."""

import asyncio
import contextlib
import json
import sys

import planward
import pytest
from lsprotocol import types as lsp
from mcp import Client, StdioServerParameters
from pygls.exceptions import JsonRpcException
from pygls.lsp.client import LanguageClient
from support import ENDLESS, ROOT, example

DOMAIN, PROBLEM = (path.read_text() for path in example("starter"))


def test_mcp():
    async def talk():
        async with Client(StdioServerParameters(command=sys.executable, args=["-m", "planward", "mcp"])) as client:

            async def call(tool, failing=False, **arguments):
                result = await client.call_tool(tool, {"domain": DOMAIN, "problem": PROBLEM, **arguments})
                assert bool(result.is_error) == failing, result
                return json.loads(result.content[0].text)

            names = {tool.name for tool in (await client.list_tools()).tools}
            assert names == {"check", "solve", "validate", "explain", "simulate", "describe"}
            solved = await call("solve", optimal=True)
            assert (solved["cost"], solved["optimal"]) == (8, True)
            plan = "\n".join(solved["plan"])
            assert (await call("validate", plan=plan))["status"] == "valid"
            assert (await call("validate", plan="(move hall store)"))["step"] == 1
            assert "(in books store)" in (await call("explain", plan=plan))["explanation"]
            moved = await call("simulate", plan="(move store hall)")
            assert moved["trace"][0]["added"] == ["(robot-in hall)"] and "(pick-up books hall)" in moved["applicable"]
            assert "books is in store" in (await call("describe"))["description"]

            (slip,) = (await call("check", problem=PROBLEM.replace("(hand-empty)", "(hand-emty)")))["diagnostics"]
            assert "hand-empty" in slip["help"] and "hand-emty" in slip["source"]
            shut = PROBLEM.replace("(door hall store)", "")
            assert ["(door hall store)"] in (await call("explain", problem=shut))["suggestions"]
            assert (await call("solve", failing=True, domain=str(example("starter")[0])))["status"] == "input-error"
            assert "colour" in (await call("solve", failing=True, colour=1))["diagnostics"][0]["message"]

            lift = dict(zip(("domain", "problem"), (path.read_text() for path in example("lift")), strict=True))
            policy = (await call("solve", **lift))["solution"]
            assert (await call("simulate", plan=policy, runs=20, **lift))["simulation"]["goal"]["mean"] == 1

            endless = {"domain": ENDLESS, "problem": ENDLESS}
            assert (await call("solve", time_limit=0.1, **endless))["reason"] == "time-limit"
            # More calls than run at once: unless cancelling frees their places, the last never gets its turn.
            calls = [asyncio.create_task(call("solve", time_limit=500, **endless)) for _ in range(17)]
            await asyncio.sleep(0.3)
            for waiting in calls:
                waiting.cancel()
            await asyncio.gather(*calls, return_exceptions=True)
            assert (await call("check"))["status"] == "valid"

    asyncio.run(asyncio.wait_for(talk(), 120))


class Editor:
    def __init__(self):
        self.client, self.published = LanguageClient("test", "1"), asyncio.Queue()

        @self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def receive(parameters):
            self.published.put_nowait(parameters)

    async def open(self, path, text):
        item = lsp.TextDocumentItem(path.as_uri(), "pddl", 1, text)
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        while (news := await self.published.get()).uri != path.as_uri():
            pass
        return list(news.diagnostics)


@contextlib.asynccontextmanager
async def editor():
    opened = Editor()
    await opened.client.start_io(sys.executable, "-m", "planward", "lsp")
    await opened.client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities()))
    opened.client.initialized(lsp.InitializedParams())
    try:
        yield opened
    finally:
        await opened.client.shutdown_async(None)
        opened.client.exit(None)
        await opened.client.stop()


def at(path, text, before):
    """The place just after `before`."""
    lines = text[: text.index(before) + len(before)].split("\n")
    position = lsp.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)
    return {"text_document": lsp.TextDocumentIdentifier(path.as_uri()), "position": position}


def edited(text, edits):
    lines = [line.encode("utf-16-le") for line in text.split("\n")]
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        line, start, end = edit.range.start.line, 2 * edit.range.start.character, 2 * edit.range.end.character
        lines[line] = lines[line][:start] + edit.new_text.encode("utf-16-le") + lines[line][end:]
    return "\n".join(line.decode("utf-16-le") for line in lines)


def test_lsp(tmp_path):
    domain, problem = tmp_path / "my world.pddl", tmp_path / "task.pddl"
    domain.write_text(DOMAIN)
    good = PROBLEM.replace("(robot-in store)", "(robot-in b\U0001d4b8)").replace(
        "hall store -", "hall store b\U0001d4b8 -"
    )
    problem.write_text(good, encoding="utf-8")

    async def talk():
        async with editor() as opened:
            client, bad = opened.client, good.replace("(hand-empty)", "(hand-emty)")
            (slip,) = await opened.open(problem, bad)
            document, context = lsp.TextDocumentIdentifier(problem.as_uri()), lsp.CodeActionContext([slip])
            (fix,) = await client.text_document_code_action_async(lsp.CodeActionParams(document, slip.range, context))
            assert edited(bad, fix.edit.changes[problem.as_uri()]) == good
            assert await opened.open(problem, good) == []

            door = at(problem, good, "(doo")
            hover = await client.text_document_hover_async(lsp.HoverParams(**door))
            assert hover.contents.value.startswith("(door ?from ?to - room)\n\none way")
            assert (await client.text_document_definition_async(lsp.DefinitionParams(**door))).uri == domain.as_uri()
            references = lsp.ReferenceParams(context=lsp.ReferenceContext(False), **door)
            assert len(await client.text_document_references_async(references)) == 3
            with pytest.raises(JsonRpcException, match="already in use"):
                await client.text_document_rename_async(lsp.RenameParams(new_name="Holding", **door))

            await opened.open(domain, DOMAIN)
            variable = at(domain, DOMAIN, "(and (robot-in ?f")
            items = await client.text_document_completion_async(lsp.CompletionParams(**variable))
            assert [item.label for item in items] == ["?from", "?to"]
            edit = await client.text_document_rename_async(lsp.RenameParams(new_name="start", **variable))
            assert edited(DOMAIN, edit.changes[domain.as_uri()]).count("?start") == 4
            options = lsp.FormattingOptions(2, True)
            (whole,) = await client.text_document_formatting_async(lsp.DocumentFormattingParams(document, options))
            assert whole.new_text == planward.format_pddl(good)

    asyncio.run(asyncio.wait_for(talk(), 120))


@pytest.mark.parametrize("name", ["delivery/*.hddl", "rover/*.pddl", "errands/*.pddl", "lift/*.pddl", "beds/*.pddl"])
def test_renaming_any_name_keeps_the_model_right(name):
    domain, problem = sorted((ROOT / "examples").glob(name))
    texts = {path.as_uri(): path.read_text() for path in (domain, problem)}

    async def talk():
        async with editor() as opened:
            renamed = 0
            for path in (domain, problem):
                await opened.open(path, texts[path.as_uri()])
                document = lsp.TextDocumentIdentifier(path.as_uri())
                for symbol in await opened.client.text_document_document_symbol_async(
                    lsp.DocumentSymbolParams(document)
                ):
                    start = symbol.location.range.start
                    column = texts[path.as_uri()].split("\n")[start.line].index(f"{symbol.name}", start.character)
                    rename = lsp.RenameParams(document, lsp.Position(start.line, column), "fresh")
                    with contextlib.suppress(JsonRpcException):
                        changes = (await opened.client.text_document_rename_async(rename)).changes
                        after = [edited(text, changes.get(uri, [])) for uri, text in texts.items()]
                        assert "fresh" in "".join(after) and planward.Problem(*after).warnings == [], symbol.name
                        renamed += 1
            assert renamed >= 8

    asyncio.run(asyncio.wait_for(talk(), 120))
