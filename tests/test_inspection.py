"""Both ends of the dialogue in memory, with the toy kind."""

import math

import pytest

from fabinspect.errors import InputError
from fabinspect.inspection import Measure, Outcome, Verdict, drive, replay
from fabinspect.offline import Model
from tests.toy.files import arm
from tests.toy.reading import Toy


@pytest.fixture
def adder(toy):
    return Model(toy).inspector


def test_one_reading_and_many_end_in_a_verdict(adder):
    assert drive(adder, replay([Toy(value=7)])).findings["total"] == 7
    steps = []
    outcome = drive(adder, replay([Toy(value=60)] * 3), on_step=steps.append)
    assert (outcome.verdict, outcome.findings["total"]) == ("fail", 180)
    assert [bool(step.failure) for step in steps] == [False, False, True, True]


def test_a_steered_tool_goes_where_it_is_told_and_a_replay_moves_nothing(adder):
    visited, steps = [], []
    steered = drive(adder, arm(visited))
    replayed = drive(adder, replay([Toy(), *(Toy(value=value) for value in visited)]), on_step=steps.append)
    assert visited == [10, 20, 30]
    assert replayed == steered
    assert not any(step.command for step in steps)


def test_long_work_reports_progress_and_can_be_stopped(adder):
    steps = []
    outcome = drive(
        adder, replay([Toy(work_steps=10)]), on_step=steps.append, time_is_up=lambda: len(steps) > 3
    )
    assert outcome.verdict == "incomplete"
    assert [step.progress for step in steps if step.busy] == [0, 0.1, 0.2]


def test_a_file_that_turns_bad_halfway_is_invalid(adder):
    def cut():
        yield Toy(value=1)
        raise InputError("the file is cut")

    outcome = drive(adder, cut())
    assert (outcome.verdict, outcome.reason) == ("invalid", "the file is cut")


@pytest.mark.parametrize("number", [math.nan, math.inf])
@pytest.mark.parametrize("key", ["measures", "misfit"])
def test_what_is_no_number_turns_a_pass_invalid_and_leaves_a_failure_standing(key, number):
    found = {key: {"total": Measure(number)} if key == "measures" else number}

    assert Outcome(Verdict.PASS, **found).vetted().verdict == "invalid"
    assert Outcome(Verdict.FAIL, **found).vetted() == Outcome(Verdict.FAIL)
