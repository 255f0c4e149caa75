"""The guarantee of `min_confidence: auto`, by seeded simulation."""

import random

import pytest

from workbench.records.autonomy import WARM_UP, Evidence, Verdict

LIMIT = 0.05


def feed(evidence, rng, messages, classifier):
    """Send messages through the procedure, and return whether each that went unasked was right."""
    unasked = []
    for _ in range(messages):
        confidence, is_right = classifier(rng)
        drawn = rng.random() < evidence.chance_of_draw(0.05)
        goes_on = not drawn and confidence >= evidence.threshold
        evidence.count(went_unasked=goes_on)
        if drawn:
            evidence.weigh(confidence, Verdict.AGREED if is_right else Verdict.DISAGREED)
        if goes_on:
            unasked.append(is_right)
    return unasked


def overconfident(error_rate):
    return lambda rng: (0.97, rng.random() >= error_rate)


def four_levels(rng):
    [(confidence, error_rate)] = rng.choices([(0.95, 0.005), (0.9, 0.02), (0.8, 0.3), (0.6, 0.5)], [50, 20, 20, 10])
    return confidence, rng.random() >= error_rate


def test_a_classifier_on_the_limit_passes_in_at_most_one_trial_in_twenty():
    rng = random.Random(1)
    passes = 0
    for _ in range(1000):
        evidence = Evidence(LIMIT)
        for _ in range(500):
            evidence.weigh(0.07, Verdict.AGREED if rng.random() >= LIMIT else Verdict.DISAGREED)
        passes += evidence.threshold is not None
    assert 0 < passes <= 50


def test_a_good_classifier_is_trusted_only_where_it_is_right():
    rng, evidence = random.Random(2), Evidence(LIMIT)
    feed(evidence, rng, 7000, four_levels)
    last = feed(evidence, rng, 1000, four_levels)
    assert (evidence.threshold, evidence.resets) == (0.85, 0)
    assert len(last) > 600 and last.count(False) / len(last) < LIMIT


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_is_withdrawn_after_a_drift(seed):
    rng, evidence = random.Random(seed), Evidence(LIMIT)
    feed(evidence, rng, 3000, overconfident(0.005))
    assert evidence.threshold and not evidence.resets
    feed(evidence, rng, 2000, overconfident(0.35))
    assert (evidence.threshold, evidence.resets, evidence.chance_of_draw(0.05)) == (None, 1, 1)


def test_the_first_threshold_takes_116_labels_after_the_warm_up():
    evidence = Evidence(LIMIT)
    for given in range(WARM_UP + 116):
        assert (evidence.threshold, evidence.labels_needed) == (None, WARM_UP + 116 - given)
        evidence.weigh(0.7, Verdict.AGREED)
    assert (evidence.threshold, evidence.labels_needed) == (0.05, None)


def test_the_list_starts_at_the_highest_candidate_that_ten_of_the_first_fifty_reached():
    evidence = Evidence(LIMIT)
    for confidence in [0.99] * 9 + [0.8] + [0.3] * 39 + [None]:
        evidence.weigh(confidence, Verdict.DISAGREED)
    assert (evidence.next_threshold, evidence.labels_needed) == (0.8, 116)


def test_a_question_that_nobody_answered_counts_against_the_classifier():
    evidence = Evidence(LIMIT)
    for verdict in [Verdict.AGREED] * WARM_UP + [Verdict.UNANSWERED]:
        evidence.weigh(0.99, verdict)
    assert (evidence.trial.labels, evidence.labels_needed) == (WARM_UP, 143)
