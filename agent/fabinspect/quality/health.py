"""Model health: whether a model still explains what its tool measures. It is judged against its own start."""

from pydantic import Field

from fabinspect.strict import Strict

SMALL_MISFIT = 0.025  # of what a model can still vouch for; a baseline below this counts as this
RECOVERY = 0.8  # of its limit, under which a symptom ends, so that the alarm does not chatter


class HealthLimits(Strict):
    window_wafers: int = Field(20, ge=3, le=1000)
    window_labels: int = Field(10, ge=3, le=1000)
    max_rise: float = Field(2, gt=1, allow_inf_nan=True)  # of the misfit or label error, over its baseline
    max_review_share: float = Field(0.25, gt=0, le=1)
    max_overturned_share: float = Field(0.25, gt=0, le=1)
    max_label_error: float | None = Field(None, gt=0)  # in the labels' unit; it replaces the rise


class Vitals(Strict):
    """Each is none until its window is full."""

    misfit: float | None = None
    misfit_baseline: float | None = None
    misfit_baseline_high: float | None = None  # the second highest of the same wafers
    review_share: float | None = None
    label_error: float | None = None
    label_error_baseline: float | None = None
    overturned_share: float | None = None


class Health(Strict):
    vitals: Vitals = Vitals()
    error_unit: str = ""
    symptoms: dict[str, str] = Field(default_factory=dict)  # in plain words, by the vital that shows it


def diagnose(vitals: Vitals, limits: HealthLimits, small_error: float, unit: str, before: Health) -> Health:
    def risen(baseline: float | None, small: float) -> float:
        return limits.max_rise * max(baseline or 0, small)

    wafers, labels = f"the last {limits.window_wafers} wafers", f"the last {limits.window_labels} labels"
    rules = {
        "misfit": (
            # Where sound wafers differ widely, as in ARS, their median can double by chance.
            max(risen(vitals.misfit_baseline, SMALL_MISFIT), vitals.misfit_baseline_high or 0),
            f"its misfit is {{:.3g}} over {wafers}, and the limit is {{:.3g}}",
        ),
        "review_share": (
            limits.max_review_share,
            f"it sent {{:.0%}} of {wafers} to review, and the limit is {{:.0%}}",
        ),
        "label_error": (
            limits.max_label_error or risen(vitals.label_error_baseline, small_error),
            f"its error against {labels} is {{:.3g}} {unit}, and the limit is {{:.3g}}",
        ),
        "overturned_share": (
            limits.max_overturned_share,
            f"{{:.0%}} of {labels} overturn its verdict, and the limit is {{:.0%}}",
        ),
    }
    symptoms = {}
    for name, (limit, words) in rules.items():
        value = getattr(vitals, name)
        if value is not None and value > limit * (RECOVERY if name in before.symptoms else 1):
            symptoms[name] = words.format(value, limit)
    return Health(vitals=vitals, error_unit=unit, symptoms=symptoms)
