"""The manual's fenced blocks, and which test runs each."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)

NOT_RUN = {
    "make test ": "It is this suite.",
    "sudo make check-deploy ": "It is the other suite, which needs root.",
    "sudo apt-get install podman ": "It changes the machine.",
    "hf download Prior-Labs/": "It needs Hugging Face.",
    "docker build -f infra/Dockerfile ": "It needs a Docker engine. `make check-deploy` builds that file with podman.",
    "docker push registry.example.org/": "It needs a registry.",
    "kubectl wait --for condition=Available ": "It needs a cluster with nodes.",
    "kubectl port-forward service/api ": "The same.",
    "kubectl -n fieldcast logs ": "The same.",
    "kubectl exec deploy/monitor ": "The same. `make check-deploy` runs these commands in the monitor's container.",
    "alias fieldcast='kubectl ": "The same. The commands after it run on the tests' Kafka and S3.",
}
"""How the lines start that no test can run, and why."""


@dataclass(frozen=True)
class Block:
    page: str
    language: str
    text: str

    def filled_in(self, blanks=None):
        """Return the lines that can run, with a reader's own addresses, dates and names for the page's."""
        text = "".join(line for line in self.text.splitlines(True) if not line.startswith(tuple(NOT_RUN)))
        for blank, value in (blanks or {}).items():
            assert blank in text, f"{self.page} no longer says {blank}"
            text = text.replace(blank, str(value))
        return text


BLOCKS = [Block(page.name, *found) for page in PAGES for found in FENCED.findall(page.read_text("utf-8"))]
TAKEN = set()


def runs(**wanted):
    """Give a test blocks as arguments. Each is named as "page.md: words that no other block there has"."""
    blocks = []
    for name in wanted.values():
        page, _, words = name.partition(": ")
        found = [block for block in BLOCKS if block.page == page and words in block.text]
        assert len(found) == 1, f"{len(found)} blocks of {page} say '{words}'"
        blocks += found
    TAKEN.update(blocks)
    return pytest.mark.parametrize(list(wanted), [blocks], ids=[blocks[0].page])


def take_all(language):
    """Return every block of a language, for a test that needs to know no more of them."""
    TAKEN.update(blocks := [block for block in BLOCKS if block.language == language])
    return blocks
