"""Each kind's `labels.py` says what the labels for one of its bundles are made of."""

from importlib import import_module

from fabinspect.bundle import Bundle
from fabinspect.inspectors import kind_named
from fabinspect.quality.labels import Form


def form_of(bundle: Bundle) -> Form:
    form: Form = import_module(f"{kind_named(bundle.manifest.kind).package}.labels").form(bundle)
    return form
