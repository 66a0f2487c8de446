import pytest

from fabinspect.service.lane.numbering import Numbering


@pytest.mark.parametrize(
    ("numbers", "lost"),
    [
        ([7, 8, 9], []),
        ([1, 5, 3], [(2, 2), (4, 4)]),
        ([1, 4, 2, 3, 5], []),
        ([2, 1, 3], []),  # the very first was resent
        ([99, 5, 100], []),  # one came after it was given up
        ([99, 5, 6, 100], []),  # and so did two
        ([99, 5, 6, 101], [(100, 100)]),
        ([99, 0, 1, 2], []),  # the tool counts anew
        ([99, 0, 1, 3], [(2, 2)]),
    ],
)
def test_only_numbers_that_never_came_are_gaps(numbers, lost):
    numbering = Numbering()
    for number in numbers:
        numbering.see(number, now=10)
    assert numbering.give_up(before=10) == []
    assert [(gap.first, gap.last) for gap in numbering.give_up(before=11)] == lost
