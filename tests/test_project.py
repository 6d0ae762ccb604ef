"""The docs' examples run, their links lead somewhere, and imports go one way."""

import ast
import doctest
import importlib
import re
import shlex
import shutil
from pathlib import Path

import pytest
import soundfile

from stream_inv.cli.parser import build_parser

from .conftest import ANY_PORT, ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = """errors compiler arrays files progress anatomy estimators frontend audio model
    engine corpus phonetics training animation serving sinks evaluation drivers web view cli
    __main__ __init__""".split()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    found = (re.search(r"(?:^|\| )stream-inv ([^#&]*)", line) for line in lines)
    return [shlex.split(command[1]) for command in found if command]


@pytest.fixture
def desk(tmp_path, monkeypatch, speech, corpus_folder):
    """A folder with the files that the docs speak of."""
    monkeypatch.chdir(tmp_path)
    for name in ("talk.wav", "talk.flac"):
        soundfile.write(name, speech[20_000:36_000], 16_000)
    shutil.copytree(corpus_folder, "recordings")


def test_the_python_examples_run(desk, start, capsys):
    (live,) = start(
        "live", "--bind", ANY_PORT, "--input", "talk.flac", "--wait-for-subscriber"
    ).endpoints
    ingest, _ = start("serve", "--bind", ANY_PORT, "--ingest", ANY_PORT).endpoints
    program = "\n".join(blocks(ROOT / "docs/python.md", "python"))
    exec(program.replace("tcp://127.0.0.1:5555", live).replace("tcp://127.0.0.1:5556", ingest), {})
    assert "jawOpen" in capsys.readouterr().out


@pytest.mark.parametrize(
    "module",
    """engine.inverter engine.frames model.storage corpus.load corpus.prepare training.train
    evaluation.evaluate phonetics.variables serving.live_process""".split(),
)
def test_the_docstrings_examples_run(desk, module):
    failed, tried = doctest.testmod(importlib.import_module(f"stream_inv.{module}"))
    assert tried and not failed


def test_the_corpus_example_runs(desk):
    exec(*blocks(ROOT / "docs/corpus.md", "python"), {})
    assert Path("speaker.model").exists()


def test_every_command_parses_and_those_on_files_run(desk):
    ran = 0
    for command in dict.fromkeys(tuple(each) for page in PAGES for each in commands(page)):
        options = build_parser().parse_args(command)
        if command[0] in ("invert", "check", "train", "evaluate") and not getattr(
            options, "sensors", None
        ):
            ran += run(*command).returncode == 0
    assert ran >= 4


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_imports_run_one_way():
    for path in (ROOT / "stream_inv").rglob("*.py"):
        own = path.relative_to(ROOT).parts[1].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("stream_inv."):
                assert LAYERS.index(node.module.split(".")[1]) <= LAYERS.index(own), path
