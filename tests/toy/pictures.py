def draw(outcome):
    return {}
