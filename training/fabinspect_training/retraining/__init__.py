"""The retraining job: export, build, qualify against the model in service, and shadow if it is better."""
