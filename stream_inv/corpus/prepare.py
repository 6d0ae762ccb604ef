"""What comes before any training or scoring: the check, and the search for repeats."""

from collections.abc import Callable

from stream_inv.corpus.check.faults import Findings, find_faults
from stream_inv.corpus.hearing import hear
from stream_inv.corpus.repeats import find_repeats
from stream_inv.corpus.utterance import Corpus
from stream_inv.errors import InputError, tell

_MOST_LEFT_OUT = 0.2  # of a speaker's recordings; past this the fault is the corpus's


def check_corpus(corpus: Corpus) -> Findings:
    """Looks for wrong axes, offsets, wrong rates and dead sensors, as `stream-inv check` does.

    Each of the result's `faults` has a `kind`, a `message`, the `option` that corrects it, and the
    `speaker`, `recordings` and `channels` that it is in. Its `recordings` each have a `name`, an
    `offset_ms` and a `correlation` by channel.

    >>> from stream_inv import load_corpus
    >>> [fault.kind for fault in check_corpus(load_corpus("recordings", offset_ms=120)).faults]
    ['offset']
    """
    return find_faults(corpus, hear(corpus))


def prepare(corpus: Corpus, check: bool = True, report: Callable[[str], None] = tell) -> Corpus:
    """With its `sentences`, and without a few faulty recordings. Wider faults are refused."""
    if not isinstance(corpus, Corpus):
        raise InputError(f"a corpus comes from load_corpus, and is not a {type(corpus).__name__}")
    grouped = all(each.sentences is not None for each in corpus.utterances)
    if grouped and not check:
        return corpus
    heard = hear(corpus)
    if check:
        faulty = faulty_recordings(corpus, find_faults(corpus, heard), report)
        kept = [i for i, each in enumerate(corpus.utterances) if each.name not in faulty]
        corpus, heard = corpus.subset(kept), [heard[index] for index in kept]
    if not grouped:
        corpus = find_repeats(corpus, heard)
        _report_sentences(corpus, report)
    return corpus


def faulty_recordings(
    corpus: Corpus, findings: Findings, report: Callable[[str], None]
) -> set[str]:
    """The names of a few to be left out. Wider faults are refused."""
    faults = [fault for fault in findings.faults if fault.kind != "stuck"]  # those are gone
    faulty, advice = set[str](), "see stream-inv check, or overrule it with --no-check"
    for speaker, own in corpus.speakers().items():
        theirs = [fault for fault in faults if fault.speaker == speaker]
        if wide := [str(fault) for fault in theirs if not fault.recordings]:
            raise InputError(f"{'; and '.join(wide)} ({advice})")
        names = {name for fault in theirs for name in fault.recordings}
        if len(names) > _MOST_LEFT_OUT * len(own.utterances):
            worst = max(theirs, key=lambda fault: len(fault.recordings))
            count = f"{len(names)} of {len(own.utterances)} recordings are faulty"
            raise InputError(f"{count}, such as {worst} ({advice})")
        faulty |= names
    for fault in faults:
        report(f"left out {', '.join(fault.recordings)}: {fault.message}")
    return faulty


def _report_sentences(corpus: Corpus, report: Callable[[str], None]) -> None:
    counts, what = corpus.sentences(), "recordings"
    if counts.total() > len(corpus.utterances):
        what = "phrases"
        report(f"cut the audio into {counts.total()} phrases, which the folds take in blocks")
    if len(counts) < counts.total():
        report(
            f"found repeats: the {counts.total()} {what} say {len(counts)} different sentences, "
            "and each sentence's repeats are grouped in one fold"
        )
