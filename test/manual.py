"""The manual's pages, and the `drone-stack` command lines that they show."""

import itertools
import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/*.md")])
IN_BLOCK = re.compile(r"^ *(?:\w+=\S+ )*drone-stack (.+)$", re.MULTILINE)
IN_TEXT = re.compile(r"(?<!`)`drone-stack ([^`]+ --[^`]+)`")
PLACEHOLDERS = {"$PI": "--address=/dev/serial0", "N": "1", "WORLD": "hall", "GATES": "none"}


def shown(page):
    text = page.read_text().replace("\\\n", " ")
    for line in IN_BLOCK.findall(text) + IN_TEXT.findall(text):
        words = [PLACEHOLDERS.get(word, word) for word in shlex.split(line, comments=True)]
        yield " ".join(map(shlex.quote, itertools.takewhile(lambda w: w not in "&|>", words)))


SHOWN = sorted({line for page in PAGES for line in shown(page)} - {"--help"})
