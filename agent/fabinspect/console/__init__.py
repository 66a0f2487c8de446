"""The agent over HTTP: the web console, its API, and the probes."""
