"""From late references and people's decisions to a folder that a model can be built from."""
