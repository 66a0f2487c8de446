"""What the agent keeps on disk: one SQLite journal, large raw inputs, and the bundles that it used."""
