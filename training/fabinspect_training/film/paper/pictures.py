"""The paper's figures, drawn from a study."""

import numpy as np
from matplotlib.figure import Figure

from fabinspect_training.film.paper.study import Study


def draw(study: Study) -> Figure:
    figure = Figure(figsize=(11, 7), layout="constrained")
    (by_layer, explained), (total, curve) = figure.subplots(2, 2)
    rmse_nm = study.layer_rmse_nm
    layers = np.arange(1, rmse_nm.shape[1] + 1)

    by_layer.errorbar(layers, rmse_nm.mean(axis=0), rmse_nm.std(axis=0), fmt=".", ecolor="lightgrey")
    by_layer.set(
        xlabel="Measured layer", ylabel="RMSE (nm)", title=f"Error over {len(rmse_nm)} random splits"
    )
    by_layer.set_ylim(bottom=0)

    explained.plot(layers, study.layer_r_squared, ".")
    explained.set(xlabel="Measured layer", ylabel="R squared", title="Variance explained")

    actual_nm, predicted_nm = study.actual_nm.sum(axis=2).ravel(), study.predicted_nm.sum(axis=2).ravel()
    total.plot(actual_nm, predicted_nm, ".", alpha=0.3)
    total.axline((actual_nm[0], actual_nm[0]), slope=1, color="grey", linewidth=1)
    total.set(xlabel="Reference (nm)", ylabel="Predicted (nm)", title="Total thickness")

    references, *errors_nm = study.learning_curve.T
    curve.plot(references, np.transpose(errors_nm), "o-", label=["training", "test"])
    curve.set(xlabel="Training references", ylabel="RMSE (nm)", title="Learning curve")
    curve.legend()
    return figure
