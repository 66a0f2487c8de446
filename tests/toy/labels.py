from operator import itemgetter

from fabinspect.quality.labels import Form, Quantity


def form(bundle):
    return Form(1, [Quantity("total_counts", 0, 1000, itemgetter("total"))])
