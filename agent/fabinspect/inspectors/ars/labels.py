"""A scan's label: the share of rods that are missing."""

from operator import itemgetter

from fabinspect.bundle import Bundle
from fabinspect.quality.labels import Form, Quantity

SMALL_ERROR_PERCENT = 3  # one scan in ten off by a level of 10 %


def form(bundle: Bundle) -> Form:
    return Form(SMALL_ERROR_PERCENT, [Quantity("vacancy_percent", 0, 100, itemgetter("vacancy_percent"))])
