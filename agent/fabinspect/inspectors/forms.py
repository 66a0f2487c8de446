"""Each kind's `labels.py` says what the labels for one of its bundles are made of."""

from importlib import import_module
from importlib.util import find_spec

from fabinspect.bundle import Bundle
from fabinspect.errors import InputError
from fabinspect.inspectors import kind_named
from fabinspect.quality.labels import Form


def form_of(bundle: Bundle) -> Form:
    module = f"{kind_named(bundle.manifest.kind).package}.labels"
    if find_spec(module) is None:
        raise InputError(f"the kind {bundle.manifest.kind} takes no labels, since it has no labels.py")
    form: Form = import_module(module).form(bundle)
    return form
