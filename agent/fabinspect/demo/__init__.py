"""A whole line in one process: a broker, simulated tools, the agent and its console."""
