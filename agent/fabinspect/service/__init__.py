"""The agent: a lane a tool, from the broker to the journal and back."""
