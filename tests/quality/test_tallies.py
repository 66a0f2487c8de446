from fabinspect.quality.tallies import Tally, capability, pooled


def test_equal_values_have_no_spread_and_so_no_capability():
    reading = Tally(1, 0.1, 0, 0.1, 0.1, None, False, 0, 400)

    assert capability(pooled([reading] * 7)) == (None, None)
