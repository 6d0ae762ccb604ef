"""`stream-inv check`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from stream_inv.cli.console import printable, say
from stream_inv.cli.options.corpus import add_corpus, corpus_from
from stream_inv.cli.options.plots import check_plots
from stream_inv.cli.options.values import add_force
from stream_inv.corpus.prepare import check_corpus
from stream_inv.evaluation.check_plots import PLOTS, plot_findings


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)
    add_force(parser)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--plots", type=Path, metavar="FOLDER", help="draw offsets and channels")


def run(options: Namespace) -> int:
    if options.plots:
        check_plots([options.plots / name for name in PLOTS], [], "check", options.force)
    notes: list[str] = []
    corpus = corpus_from(options, notes.append)
    for note in notes:
        say(note)
    findings = check_corpus(corpus)
    if options.plots:
        plot_findings(findings, options.plots)
    if options.json:
        print(json.dumps(findings.as_data() | {"notes": notes}, indent=2))
    else:
        for fault in findings.faults:
            print(printable(f"{fault.kind}: {fault}"))
        count, total = len(findings.faults), len(corpus.utterances)
        judged = sum(each.offset_ms is not None for each in findings.recordings)
        unjudged = f"; {total - judged} could not be timed alone" * (judged < total)
        print(f"{count or 'no'} fault{'s' * (count > 1)} found in {total} recordings{unjudged}")
    return int(bool(findings.faults))
