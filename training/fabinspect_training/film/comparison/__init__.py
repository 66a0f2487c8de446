"""The default method beside the paper's, on the same references and the same test spectra."""
