"""The same work done by the fastest libraries found, and by the usual ones."""

from collections import deque
from functools import partial
from itertools import cycle

import faiss
import kaldi_native_fbank as knf
import librosa
import numpy as np
from filterpy.kalman import FixedLagSmoother
from nnmnkwii.paramgen import mlpg
from pylipsync import PhonemeAnalyzer
from sklearn.neighbors import NearestNeighbors

from stream_inv import Inverter
from stream_inv.corpus.folder import read_corpus
from stream_inv.estimators.mlpg import WINDOWS
from stream_inv.estimators.search import recall
from stream_inv.training.recipe import Recipe

from .timing import call_times, chunks_of, race, table


def kaldi_mfcc(mfcc):
    options = knf.MfccOptions()
    options.frame_opts.dither, options.frame_opts.frame_length_ms = 0, mfcc.window / 16
    options.mel_opts.num_bins, options.num_ceps = 40, mfcc.coefficients
    online, taken = knf.OnlineMfcc(options), [0]
    online.accept_waveform(16_000, np.zeros(mfcc.window - 160, np.float32))

    def step(chunk):
        online.accept_waveform(16_000, chunk)
        row = np.array(online.get_frame(taken[0]))
        online.pop(1)
        taken[0] += 1
        return row

    return step


def librosa_mfcc(mfcc):
    held = [np.zeros(mfcc.window, np.float32)]

    def step(chunk):
        held[0] = np.concatenate([held[0][len(chunk) :], chunk])
        settings = {"n_mfcc": mfcc.coefficients, "n_fft": mfcc.window, "n_mels": 40}
        return librosa.feature.mfcc(y=held[0], sr=16_000, center=False, **settings)[:, 0]

    return step


def filterpy_path(model, features):
    system = model.readouts[0].system
    smoother = FixedLagSmoother(*system.emission.weights.shape, N=5)
    smoother.F, smoother.H = system.transition.weights.T, system.emission.weights.T
    smoother.Q, smoother.R = system.process_noise, system.observation_noise

    def step(chunk):
        smoother.smooth((features(chunk) - system.emission.bias)[:, None])
        return smoother.xSmooth[max(0, smoother.count - 6)]

    return step


def neighbour_path(model, features, search, queries):
    """The features are computed, but the query is ours: the peer's scale would not fit the keys."""
    stored, rows, window = model.readouts[0].neighbours, deque(maxlen=5), deque(maxlen=30)
    variances, slopes = np.tile(stored.variances, (30, 1)), np.linspace(-0.2, 0.2, 5)
    windows, queries = [(0, 0, np.ones(1)), (1, 1, WINDOWS[1]), (1, 1, WINDOWS[2])], cycle(queries)

    def step(chunk):
        rows.append(features(chunk))
        slopes[: len(rows)] @ rows
        distances, found = search(next(queries)[None])
        weights = np.exp((distances[0, 0] - distances[0]) / (2 * stored.width**2))
        window.append(weights @ stored.values[found[0]] / weights.sum())
        return mlpg(np.array(window, float), variances[: len(window)], windows)

    return step


def peers(inputs):
    corpus, audio = read_corpus(inputs.corpus()), inputs.speech(30, unseen=True)
    chunks, rows = chunks_of(audio, 160), []

    def compare(task, ours, fastest, usual=None):
        timers = [partial(call_times, step) for step in (ours.push, fastest[1])]
        tight = np.median(race(timers, chunks), axis=1)
        paced = np.median(race(timers, chunks[: len(chunks) // 8], 0.01), axis=1)
        rows.append([task, fastest[0], *paced, paced[1] / paced[0], *tight, tight[1] / tight[0]])
        if usual:
            slow = np.median(call_times(usual[1], chunks[: len(chunks) // 15]))
            rows.append(["", usual[0], "", "", "", "", slow, slow / tight[0]])

    linear = Recipe("glds-map", alpha=0.3, hop_ms=10).fit(corpus)
    compare(
        "Kalman, 14 states, 50 ms lag",
        Inverter(model=linear, lag_ms=50),
        ("kaldi-native-fbank + filterpy", filterpy_path(linear, kaldi_mfcc(linear.mfcc))),
        ("librosa + filterpy", filterpy_path(linear, librosa_mfcc(linear.mfcc))),
    )

    local = Recipe("local-regression").fit(corpus)
    readout, stored = local.readouts[0], local.readouts[0].neighbours
    queries = readout.head.affine()(local.features(local.mfcc(audio)))[:, : readout.observed].copy()
    _, exact = stored.search(exact=True)(queries, 20)
    graph = faiss.IndexHNSWFlat(queries.shape[1], 32)
    graph.add(stored.keys)
    while recall(graph.search(queries, 20)[1], exact) < 0.95:
        graph.hnsw.efSearch += 2
    brute = NearestNeighbors(n_neighbors=20, metric="sqeuclidean").fit(stored.keys)
    compare(
        f"kNN, {len(stored.keys):,} frames, 30-frame MLPG",
        Inverter(model=local, lag_ms=310),
        (
            "kaldi-native-fbank + faiss HNSW + nnmnkwii",
            neighbour_path(local, kaldi_mfcc(local.mfcc), lambda q: graph.search(q, 20), queries),
        ),
        (
            "librosa + scikit-learn + nnmnkwii",
            neighbour_path(local, librosa_mfcc(local.mfcc), brute.kneighbors, queries),
        ),
    )

    analyzer, held = PhonemeAnalyzer(), deque([np.zeros(160, np.float32)] * 7, maxlen=7)

    def lip_sync(chunk):
        held.append(chunk)
        newest = np.concatenate(held)[-1066:]  # these settings make it analyse exactly one window
        return analyzer.extract_phoneme_segments(newest, 16_000, window_size_ms=67, fps=15)

    assert len(lip_sync(chunks[0])) == 1
    compare("Built-in model", Inverter(), ("pylipsync", lip_sync))
    header = ["Real pace, µs", "Peer's", "Ratio", "Tight loop, µs", "Peer's", "Ratio"]
    table("Beside the alternatives", ["Task", "Peer", *header], rows)
    print(f"\nRecall@20 on unseen speakers: {recall(stored.search()(queries, 20)[1], exact):.3f}")
