import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pykalman import KalmanFilter
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.stats import invwishart, matrix_normal, multivariate_normal

from stream_inv import Frames, Inverter, load_model
from stream_inv.arrays import Affine
from stream_inv.arrays.dense import Dense
from stream_inv.estimators.gains import Gains
from stream_inv.estimators.linear_system import LinearSystem, fit_linear_system
from stream_inv.estimators.mlpg import trajectory_system, with_dynamics
from stream_inv.estimators.neighbours import Neighbours
from stream_inv.estimators.network import Network, fit_network
from stream_inv.estimators.search import Search, find_cells, recall, tuned_search
from stream_inv.estimators.smoother import Smoother

from .conftest import ROOT


def random_system(seed, states=3, observed=4):
    random = np.random.default_rng(seed)

    def covariance(size):
        root = random.normal(size=(size, size))
        return root @ root.T + 0.3 * np.eye(size)

    rotation = np.linalg.qr(random.normal(size=(states, states)))[0]
    transition = Affine(0.9 * rotation, random.normal(size=states))
    emission = Affine(random.normal(size=(states, observed)), random.normal(size=observed))
    start = random.normal(size=states), covariance(states)
    return LinearSystem(*start, transition, covariance(states), emission, covariance(observed))


def batch_smoother(system, observed):
    means, covariances = KalmanFilter(
        system.transition.weights.T,
        system.emission.weights.T,
        system.process_noise,
        system.observation_noise,
        system.transition.bias,
        system.emission.bias,
        system.initial_mean,
        system.initial_covariance,
    ).smooth(np.ma.masked_invalid(np.vstack([observed, np.nan * observed[:1]])))
    means, covariances = means[:-1], covariances[:-1]  # it misreads one row, so a blank followed
    return means, np.sqrt(covariances.diagonal(axis1=1, axis2=2))


def smooth(system, observed, lag, outputs):
    gains = Gains(system)
    return Smoother(gains, gains.horizon if lag is None else lag, outputs, True)(observed)


@pytest.mark.parametrize("lag", [0, 1, 5, 33, 200])
def test_each_frame_equals_a_batch_smoother_over_its_prefix(lag):
    system, observed = random_system(lag), np.random.default_rng(1).normal(size=(70, 4))
    means, stds = smooth(system, observed, lag, 3)
    assert Gains(system).settled < 35  # so the steady state is tested as well as the start
    for frame in range(70):
        expected_means, expected_stds = batch_smoother(system, observed[: frame + lag + 1])
        np.testing.assert_allclose(means[frame], expected_means[frame], atol=1e-6)
        np.testing.assert_allclose(stds[frame], expected_stds[frame], atol=1e-6)


@pytest.mark.parametrize("lag", [0, 3, None])
def test_a_stream_of_audio_gets_the_batch_smoothers_estimates(speech, lag):
    model, audio = load_model(ROOT / "tests/saved_models/1-glds-map.model"), speech[:30_000]
    inverter = Inverter(model=model, lag_ms="full" if lag is None else 18 * lag)
    frames = Frames.join([*map(inverter.push, audio.reshape(-1, 100)), inverter.flush()])
    cepstra, system = model.mfcc(audio), model.readouts[0].system
    for frame in range(0, len(cepstra), 4):
        means, stds = batch_smoother(system, cepstra[: None if lag is None else frame + lag + 1])
        np.testing.assert_allclose(frames.position[frame], means[frame], atol=1e-5)
        np.testing.assert_allclose(frames.std[frame], stds[frame], atol=1e-5)


@given(st.integers(0, 999), st.integers(1, 160))
def test_full_lag_equals_the_whole_utterance_smoother(seed, frames):
    system, observed = random_system(seed), np.random.default_rng(seed).normal(size=(frames, 4))
    np.testing.assert_allclose(
        smooth(system, observed, None, 3), batch_smoother(system, observed), atol=1e-6
    )


def simulate(system, utterances, frames, random):
    states, observed = system.emission.weights.shape
    position = np.full((utterances, frames + 1, states), np.nan)
    position[:, 0] = random.multivariate_normal(
        system.initial_mean, system.initial_covariance, utterances
    )
    for frame in range(1, frames):
        noise = random.multivariate_normal(np.zeros(states), system.process_noise, utterances)
        position[:, frame] = system.transition(position[:, frame - 1]) + noise
    position = position.reshape(-1, states)
    noise = random.multivariate_normal(np.zeros(observed), system.observation_noise, len(position))
    return position, system.emission(position) + noise


def test_ml_recovers_the_system_that_made_the_data():
    true = random_system(3)
    fitted = fit_linear_system(*simulate(true, 8000, 20, np.random.default_rng(0)))
    for name, value in vars(true).items():
        found = getattr(fitted, name)
        if isinstance(value, Affine):
            value, found = (np.vstack([part.weights, part.bias]) for part in (value, found))
        np.testing.assert_allclose(found, value, rtol=0.05, atol=0.12, err_msg=name)


def test_map_maximises_the_papers_posterior():
    position, observed = simulate(random_system(4, 2, 2), 1, 40, np.random.default_rng(0))
    fitted, mean = fit_linear_system(position, observed, alpha=0.3), position[:-1].mean(axis=0)
    track = position[:-1] - mean
    before, after = np.column_stack([np.ones(39), track[:-1]]), track[1:]

    def unpack(numbers):
        root = np.array([[np.exp(numbers[6]), 0], [numbers[7], np.exp(numbers[8])]])
        return numbers[:6].reshape(2, 3), root @ root.T

    def cost(numbers):
        matrix, noise = unpack(numbers)
        likelihood = multivariate_normal(cov=noise).logpdf(after - before @ matrix.T).sum()
        prior = matrix_normal(rowcov=noise, colcov=np.linalg.inv(0.3 * before.T @ before))
        return -likelihood - prior.logpdf(matrix) - invwishart(39, np.eye(2) / 39).logpdf(noise)

    matrix, noise = unpack(minimize(cost, np.zeros(9), method="L-BFGS-B", tol=1e-14).x)
    np.testing.assert_allclose(fitted.transition.weights.T, matrix[:, 1:], atol=1e-3)
    np.testing.assert_allclose(fitted.transition(mean) - mean, matrix[:, 0], atol=1e-3)
    np.testing.assert_allclose(fitted.process_noise, noise, rtol=1e-3)


def dense_mlpg(means, variances):
    """One channel by weighted least squares, with a free position beyond each end."""
    before, now, after = (np.eye(len(means), len(means) + 2, shift) for shift in range(3))
    design = np.vstack([now, (after - before) / 2, before - 2 * now + after])
    weights = np.repeat(variances**-0.5, len(means))
    return np.linalg.lstsq(design * weights[:, None], means.T.ravel() * weights)[0][1:-1]


def test_windowed_mlpg_solves_each_prefix_and_converges_to_the_whole_utterance():
    means = np.random.default_rng(0).normal(size=(90, 6))
    variances = np.array([1, 2, 0.1, 0.3, 0.05, 0.2])
    system = trajectory_system(variances, np.zeros(2))
    whole = np.column_stack([dense_mlpg(means[:, c::2], variances[c::2]) for c in (0, 1)])
    np.testing.assert_allclose(smooth(system, means, None, 2)[0], whole, atol=2e-4)
    distances = []
    for lag in (0, 3, 10, 30):
        path = smooth(system, means, lag, 2)[0]
        prefixes = [dense_mlpg(means[: k + lag + 1, ::2], variances[::2])[k] for k in range(90)]
        np.testing.assert_allclose(path[:, 0], prefixes, atol=2e-4)
        distances.append(np.abs(path - whole).max())
    assert distances == sorted(distances, reverse=True) and distances[-1] < 1e-3


def test_dynamics_are_velocity_and_acceleration():
    assert with_dynamics(np.arange(5.0)[:, None] ** 2)[2].tolist() == [4, 4, 2]


@pytest.mark.parametrize("regression", ["average", "weighted", "polynomial"])
@given(seed=st.integers(0, 999), count=st.integers(1, 12))
def test_regressions_match_their_definitions(regression, seed, count):
    random = np.random.default_rng(seed)
    keys, values, (query,) = (
        random.normal(size=s).astype("f4") for s in [(200, 2), (200, 3), (1, 2)]
    )
    always = Network((Dense(np.zeros((2, 12)), -np.eye(12)[count - 1]),))
    stored = Neighbours(keys, values, keys[:1], 1, 12, regression, 0.4, always, np.ones(3))
    (estimate,) = stored.estimate(query[None], *stored.search(exact=True)(query[None], 12))

    squares = np.sum((keys - query) ** 2, axis=1)
    ranked = np.argsort(squares)
    near = ranked[:count]
    weights = np.exp((squares.min() - squares[near]) / (2 * 0.4**2))
    expected = np.average(values[near], 0, None if regression == "average" else weights)
    if regression == "polynomial":  # the primal form of the ridge fit
        x, y = ((keys[near] - query) / np.sqrt(squares[ranked[:12]].mean())).T
        terms = np.column_stack([x**0, x, y, x * x, y * y, 2**0.5 * x * y])
        gram = terms.T * weights @ terms + 3 * np.diag([0, 1, 1, 1, 1, 1])
        expected = np.linalg.solve(gram, terms.T * weights @ values[near])[0]
    np.testing.assert_allclose(estimate, expected, atol=1e-4)


def test_approximate_search_finds_the_true_neighbours_of_new_queries():
    keys, tuning, queries = np.split(
        np.random.default_rng(0).normal(size=(20_900, 8)).astype("f4"), [20_000, 20_600]
    )
    cells = find_cells(keys)
    search = tuned_search(keys, cells, tuning, 20)
    truth = np.array([np.argsort(np.sum((keys - query) ** 2, axis=1))[:20] for query in queries])
    assert recall(Search.over(keys)(queries, 20)[1], truth) > 0.999
    assert recall(search(queries, 20)[1], truth) >= 0.95 and search.probes < len(cells) / 5
    # One cell holds fewer than 200 keys, so the search must look further.
    assert recall(truth, Search.over(keys, cells, 1)(queries, 200)[1]) > 0.999


@given(st.integers(1, 300), st.integers(1, 40), st.integers(1, 30))
def test_exact_search_equals_scipys_far_from_the_origin(stored, dims, k):
    keys, queries = np.split(np.random.default_rng(stored).normal(500, 3, (stored + 5, dims)), [-5])
    distances, found = Search.over(keys.astype("f4"))(queries, min(k, stored))
    squares = cdist(queries, keys, "sqeuclidean")
    for result in (distances, np.take_along_axis(squares, found, axis=1)):
        np.testing.assert_allclose(result, np.sort(squares)[:, :k], rtol=1e-4, atol=1e-2)


def test_the_network_learns_what_no_line_can():
    inputs = np.random.default_rng(0).normal(size=(3000, 2)).astype("f4")
    targets = np.abs(inputs[:, :1] - inputs[:, 1:])
    network = fit_network(inputs, targets, np.arange(2000), (32, 16), steps=800, decay=0)
    assert np.abs(network(inputs[2000:]) - targets[2000:]).mean() < 0.05
