import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from searcharena.runs.stats import estimate, student_quantile
from searcharena.runs.summary import Tally


def test_one_rollout_a_task_gives_students_interval():
    values = [0.1, 0.9, 0.4, 2.1, 0.0]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate([(value, 1) for value in values])["ci95"] == pytest.approx(list(expected))
    assert estimate([(3.0, 2)]) == {"mean": 1.5, "ci95": None}


def binary(draw):
    chance, rollouts = draw.betavariate(0.8, 1.2), draw.randint(1, 8)
    return sum(draw.random() < chance for _ in range(rollouts)), rollouts


def graded(draw):
    level = draw.uniform(0, 2)
    return sum(draw.gauss(level, 0.2) for _ in range(4)), 4


def paired(draw):
    chance = draw.uniform(0.1, 0.8)
    return (draw.random() < chance + 0.1) - (draw.random() < chance), 1


@pytest.mark.parametrize(
    ("task", "truth", "tasks"), [(binary, 0.4, 50), (graded, 1.0, 10), (paired, 0.1, 50)]
)
def test_intervals_cover_the_truth_95_times_in_100(task, truth, tasks):
    draw = random.Random(0)
    intervals = [estimate([task(draw) for _ in range(tasks)])["ci95"] for _ in range(2000)]
    assert 0.93 <= sum(low <= truth <= high for low, high in intervals) / 2000 <= 0.97


def test_pass_at_k():
    tally = Tally()
    blank = {
        "stop": "replied",
        "usage": {},
        "reward": 0,
        "metrics": {},
        "groups": {},
        "diagnosis": [],
        "steps": [],
    }
    for task, outcomes in {"a": [1, 0, 0, 0], "b": [0, 0, 0, 0]}.items():
        for solved in outcomes:
            tally.add({**blank, "task_id": task, "solved": solved})
    means = {name: figure["mean"] for name, figure in tally.figures()["metrics"].items()}
    assert means == {"reward": 0, "pass@1": 0.125, "pass@2": 0.25, "pass@4": 0.5}


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 30, 999, 1001, 10**6])
def test_students_quantile(freedom):
    assert student_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), abs=1e-7)


@given(st.lists(st.sampled_from([0, 0, 0.4, 2.1]), min_size=2, max_size=30))
def test_an_interval_has_width_holds_its_mean_and_stays_in_range(values):
    found = estimate([(value, 1) for value in values], (0, 2.1))
    low, high = found["ci95"]
    assert 0 <= low <= found["mean"] <= high <= 2.1 + 1e-9 and high - low > 0.01


def test_none_right_of_twenty():
    assert estimate([(0, 1)] * 20, (0, 1))["ci95"] == pytest.approx([0, 0.18], abs=0.005)


@pytest.mark.parametrize(("chance", "tasks"), [(0.05, 20), (0.3, 10), (0.5, 100), (0.97, 50)])
def test_intervals_of_a_share_cover_the_truth_near_its_ends_too(chance, tasks):
    draw = random.Random(0)
    runs = ([(draw.random() < chance, 1) for _ in range(tasks)] for _ in range(2000))
    intervals = [estimate(run, (0, 1))["ci95"] for run in runs]
    assert 0.92 <= sum(low <= chance <= high for low, high in intervals) / 2000 <= 0.995
