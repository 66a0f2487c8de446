"""Offline training: from a recipe, and labelled data if there is any, to a bundle."""
