"""The method of "Non-destructive thickness characterisation of 3D multilayer semiconductor devices using
optical spectral measurements and machine learning": regression from spectra to thicknesses, with no fit.
"""
