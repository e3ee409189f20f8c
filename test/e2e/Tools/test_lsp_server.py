"""kernel-lsp-server, spoken to as an editor would."""

import json
import re
import subprocess

SOURCE = """\
kernel.func @k() {
  %i = kernel.iota : tensor<128xi32>
  kernel.print "i", %i : tensor<128xi32>
  kernel.return
}
"""
DOCUMENT = {"uri": "file:///k.mlir"}


def converse(tools, source, method="shutdown", line=0, character=0):
    """The diagnostics of a document, and the answer to one request about a place in it."""
    place = {"textDocument": DOCUMENT, "position": {"line": line, "character": character}}
    document = {**DOCUMENT, "languageId": "mlir", "version": 1, "text": source}
    messages = [
        {"id": 0, "method": "initialize", "params": {"capabilities": {}}},
        {"method": "textDocument/didOpen", "params": {"textDocument": document}},
        {"id": 1, "method": method, "params": place},
        {"id": 2, "method": "shutdown"},
        {"method": "exit"},
    ]
    bodies = [json.dumps({"jsonrpc": "2.0", **message}) for message in messages]
    said = subprocess.run(
        [tools.folder / "kernel-lsp-server"],
        input="".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies).encode(),
        capture_output=True,
        check=True,
        timeout=tools.timeout,
    ).stdout
    _, published, answer, _ = map(json.loads, re.split(rb"Content-Length: \d+\r\n\r\n", said)[1:])
    return published["params"]["diagnostics"], answer["result"]


def test_a_verifiers_error_is_shown_on_its_line(tools):
    assert converse(tools, SOURCE)[0] == []
    (error,), _ = converse(tools, SOURCE.replace("128", "0"))
    assert error["range"]["start"]["line"] == 1 and "kernel.iota" in error["message"]


def test_a_use_leads_to_its_definition(tools):
    _, (definition,) = converse(tools, SOURCE, "textDocument/definition", 2, 21)
    assert definition["range"]["start"] == {"line": 1, "character": 2}


def test_ops_are_completed(tools):
    _, answer = converse(tools, SOURCE.replace("iota", ""), "textDocument/completion", 1, 14)
    assert "local_alloc" in {item["label"] for item in answer["items"]}
