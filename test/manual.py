"""Reads the examples out of the README and the manual."""

import re

from locations import ROOT


def get_blocks(page: str, language: str) -> list[str]:
    """The fenced blocks of a page, given from the root, that are marked with `language`."""
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
    return [body for mark, body in blocks if mark == language]
