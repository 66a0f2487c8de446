"""The whole loop, through the real commands, on a simulated nitride whose index drifts."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from fabinspect.protocol.codec import Codec, encode
from tests.system.rig import eventually, fabinspect
from tests.training.retraining.nitride import Nitride

DRIFT = 0.04  # of n, which is 2
TRAIN = Path(sys.executable).with_name("fabinspect-train")


def test_a_drift_is_noticed_learnt_shadowed_and_promoted_with_a_way_back(new_agent, bystander, tmp_path):
    process = Nitride(tmp_path)
    agent = new_agent({"se": {"model": process.calibrated("first", process.wafers(20, seed=1))}}).start()

    def measure(lot, wafers):
        for number, (spectrum, _) in enumerate(wafers):
            data = {name: value for name, value in spectrum if name in spectrum.model_fields_set}
            message = {"id": f"{lot}-{number}", "lot": lot, "wafer": number, **data}
            bystander.send("se", encode(message, Codec.JSON))
        bystander.wait("result", lot=lot, count=len(wafers))
        return bystander.heard("result", lot=lot)

    def rmse_nm(results, wafers):
        found_nm = [result["findings"]["thickness_nm"][0] for result in results]
        return np.sqrt(np.mean(np.square(np.subtract(found_nm, [tem_nm for _, tem_nm in wafers]))))

    def run(*arguments):
        done = fabinspect(*arguments[:2], agent.config, "se", *arguments[2:])
        assert done.returncode == 0, done.stderr
        return done.stdout

    usual, drifted = process.wafers(100, seed=2), process.wafers(100, seed=2, drift=DRIFT)
    before_nm = rmse_nm(measure("before", usual), usual)
    eventually(lambda: agent.metric("fabinspect_model_misfit") > 0)
    assert agent.metric("fabinspect_model_healthy") == 1

    old_results = measure("drifted", drifted)
    drifted_nm = rmse_nm(old_results, drifted)
    assert drifted_nm > 3 * before_nm
    alarm = bystander.wait("alarm", cause="model_health")
    assert "misfit" in alarm["reason"] or "review" in alarm["reason"]
    eventually(lambda: agent.metric("fabinspect_model_healthy") == 0)

    sectioned = process.wafers(30, seed=3, drift=DRIFT)
    measure("tem", sectioned)
    references = {"before": usual[:20], "tem": sectioned}  # the job must not learn from the older ones
    rows = [f"{lot},{wafer},{nm}" for lot in references for wafer, (_, nm) in enumerate(references[lot])]
    (tmp_path / "tem.csv").write_text("\n".join(["lot,wafer,layer_1_nm", *rows]))
    run("labels", "import", tmp_path / "tem.csv")
    eventually(lambda: agent.metric("fabinspect_model_label_error") > 0)
    job = subprocess.run(
        [TRAIN, "retrain", agent.config, "se", "--jobs", "1"], capture_output=True, text=True
    )
    assert (job.returncode, "is now the shadow" in job.stdout) == (0, True), job.stdout + job.stderr

    assert {result["model"]["name"] for result in measure("shadowed", drifted[:5])} == {"first"}
    eventually(lambda: agent.http.get("/api/models/se").json()["comparison"]["compared"] == 5)
    assert "disagrees on 5 of 5" in run("model", "status")

    run("model", "promote", job.stdout.partition("Bundle: ")[2].splitlines()[0])
    new_results = measure("promoted", drifted)
    assert {result["verdict"] for result in new_results} == {"pass"}
    after_nm = rmse_nm(new_results, drifted)
    print(f"RMSE: {before_nm:.3f} nm before, {drifted_nm:.3f} drifted, {after_nm:.3f} after promotion")
    assert after_nm < 1.2 * before_nm
    assert bystander.wait("alarm", cause="model_health", state="cleared")["alarm_id"] == alarm["alarm_id"]

    run("model", "rollback")
    for old, again in zip(old_results, measure("rolled-back", drifted), strict=True):
        assert all(old[key] == again[key] for key in ("model", "verdict", "findings"))
