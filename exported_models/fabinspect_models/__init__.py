"""The shipped model bundles, a folder each."""
