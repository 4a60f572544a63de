import pytest
from corpus import CORRECT, FAULTS, having

import gibbs
from gibbs import Conditional


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_is_caught_and_located(name):
    model, step = FAULTS[name]
    subtle = name in (
        "uniform with the right moments",
        "draw drops lam",
        "no Hastings term",
        "absolute value for truncation",
    )
    report = gibbs.check(having(model, step), rng=1, effort=1 if subtle else 0.25)
    assert not report.ok
    assert [failure.variable for failure in report.failures] == [
        step.variables[0] if len(step.variables) == 1 else step.variables
    ]


@pytest.mark.parametrize("name", CORRECT)
def test_correct_samplers_pass(name):
    model = having(*CORRECT[name])
    quick = all(isinstance(step, Conditional) for step in model.conditionals)
    for seed in range(3 if quick else 1):
        report = gibbs.check(model, rng=seed, effort=0.25)
        assert report.ok, report
