import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from comosearch import ComoError, Model
from comosearch.common.work import no_progress
from comosearch.eval import Dataset, Evaluation
from comosearch.eval.ranking import rank
from comosearch.tuning import first_centres, learn_levels, random_patches, split_by_group
from comosearch.tuning.encoding import ENCODINGS, Encoding
from comosearch.tuning.fitness import MeanAveragePrecision, voter_boxes, votes
from comosearch.tuning.genetic import BOLDER, PUBLISHED, Evolution
from comosearch.tuning.search import run_search
from comosearch.tuning.split import MOST_IMAGES

SEEDS = st.integers(0, 2**31 - 1)
HU = np.random.default_rng(0).lognormal(0, 1, (500, 7)) * 10.0 ** -np.arange(3, 24, 3)


def grouped(groups, size, distractors=0):
    """A set that has names and judgements, and no files."""
    members = [set(range(g * size, (g + 1) * size)) for g in range(groups)]
    matches = {image: frozenset(group - {image}) for group in members for image in sorted(group)}
    return Dataset(
        "folders", "/", [f"/{n:05}" for n in range(groups * size + distractors)], matches
    )


@given(st.integers(4, 30), st.integers(2, 5), st.integers(0, 9), SEEDS)
def test_no_held_out_group_is_seen(groups, size, distractors, seed):
    seen, held_out, validation = split_by_group(grouped(groups, size, distractors), seed)
    parts = [
        {int(p[1:]) // size for p in some} for some in (held_out, seen.images, validation.images)
    ]
    assert len(held_out) == groups // 2 * size == len(parts[0]) * size
    assert sum(map(len, parts)) == len(set.union(*parts))
    assert len(seen.images) + len(held_out) + len(validation.images) == groups * size + distractors
    assert len(seen.matches) >= len(validation.matches) > 0
    for query, found in seen.matches.items():
        assert len({int(seen.images[i][1:]) // size for i in {query, *found}}) == 1


def test_a_set_of_ukbenchs_size_is_searched_on_a_bounded_part():
    seen, held_out, _ = split_by_group(grouped(2550, 4))
    assert (len(seen.images), len(seen.matches), len(held_out)) == (MOST_IMAGES, MOST_IMAGES, 5100)


def test_too_few_groups_are_refused():
    with pytest.raises(ComoError, match="at least 4 groups"):
        split_by_group(grouped(3, 5))


@given(st.integers(1, 700), st.integers(1, 700), SEEDS)
def test_patches_and_voters_lie_within_any_picture(width, height, seed):
    voters = voter_boxes(width, height)
    boxes = np.vstack([random_patches(width, height, np.random.default_rng(seed)), voters])
    assert len(voters) == 64
    assert (boxes >= 0).all()
    assert (boxes[:, :2] + boxes[:, 2:] <= (width, height)).all()


def test_the_first_centres_are_the_means_of_their_patches():
    weights = 1 / HU.std(axis=0)
    centres = first_centres(HU, weights=weights)
    nearest = np.linalg.norm((HU[:, None] - centres) * weights, axis=2).argmin(axis=1)
    means = [HU[nearest == centre].mean(axis=0) for centre in range(6)]
    np.testing.assert_allclose(centres * weights, means * weights, atol=0.05)


def test_each_block_votes_for_its_nearest_centre():
    blocks, weights = HU[:192].reshape(3, 64, 7), 1 / HU.std(axis=0)
    nearest = np.linalg.norm((blocks[:, :, None] - HU[-6:]) * weights, axis=3).argmin(axis=2)
    expected = [np.bincount(row, minlength=6) for row in nearest]
    np.testing.assert_array_equal(votes(blocks.swapaxes(1, 2).copy(), HU[-6:], weights), expected)


@given(st.integers(2, 70), SEEDS)
def test_the_fast_map_is_the_evaluations_even_with_ties(groups, seed):
    dataset = grouped(groups, 4, 3)
    keys = np.random.default_rng(seed).integers(3, size=(len(dataset.images), 4))
    model = Model.shipped("global")
    result = Evaluation(dataset, model, rank(model, keys, dataset))
    assert MeanAveragePrecision(dataset)(keys) == pytest.approx(result.by_query["map"].mean())


@pytest.mark.parametrize("power", [1, 0.5])
def test_levels_are_k_means_centres_above_a_level_of_zero(power):
    histograms = np.random.default_rng(0).random((40, 144)) ** 6
    histograms[:, 24:48] = 0
    levels = learn_levels(histograms, power)
    assert not levels[1].any()
    assert not levels[:, 0].any()
    start, values = levels[2, :, None] ** power, histograms[:, 48:72].reshape(-1, 1) ** power
    one_more_round = KMeans(8, init=start, max_iter=1).fit(values).cluster_centers_
    np.testing.assert_allclose(one_more_round[1:], start[1:])


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_starts_at_the_k_means_centres_and_covers_most_blocks(name):
    encoding = Encoding(name, HU, HU, 0, thresholds=True)
    genes, weights = encoding.first, encoding.weights(encoding.first)
    np.testing.assert_allclose(encoding.centres(genes), first_centres(HU, 0, weights), rtol=1e-5)
    gaps = (HU[:, None] - encoding.centres(genes)) * (1 if weights is None else weights)
    distances = np.linalg.norm(gaps, axis=2)
    joins = distances / distances.max(axis=1, keepdims=True) < encoding.thresholds(genes)
    assert joins.any(axis=1).mean() > 0.85
    assert joins.mean() < 0.5


def test_a_search_stops_by_the_unseen_groups_and_keeps_their_best():
    encoding = Encoding("raw", HU, HU, 0, thresholds=False)
    evolution, asked = Evolution(encoding, sum, BOLDER, 0), []

    def validate(genes):
        asked.append(genes)
        return -abs(len(asked) - 3)

    search = run_search(evolution, validate, None, 100, 20, None, no_progress)
    assert search.chosen == asked[2] != search.generation.chromosomes[0]
    assert len(search.best) - 1 == search.chosen_generation + 20
    assert search.best[-1] > search.best[search.chosen_generation] == sum(search.chosen)


def test_a_generation_is_bred_as_published():
    encoding, tried = Encoding("raw", HU, HU, 0, thresholds=False), []
    evolution = Evolution(encoding, lambda genes: tried.append(genes) or genes[0], PUBLISHED, 0)
    state, first = random.getstate(), evolution.first()
    assert np.shape(first.chromosomes) == (20, 42)
    assert first.fitnesses == sorted(first.fitnesses, reverse=True)
    changes = np.abs(np.divide(first.chromosomes, encoding.first) - 1).max(axis=1)
    assert ((changes == 0).sum(), (changes < 0.6).sum()) == (1, 10)

    tried.clear()
    second, kept = evolution.after(first, 1), first.chromosomes[:10]
    assert sorted(second.chromosomes) == sorted(kept + tried)
    same = np.equal(np.array(tried)[:, None], kept)
    crossed, mutated = same[:, :3].any(axis=1).all(axis=1), same[:, 3:6].sum(axis=2) == 41
    strangers = ~crossed & ~mutated.any(axis=1)
    assert (crossed.sum(), mutated.sum(axis=0).tolist(), strangers.sum()) == (3, [1, 1, 1], 4)
    assert random.getstate() == state
