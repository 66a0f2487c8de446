"""The process twin, a file a stage. Equation numbers are those of the paper in docs/methods/layout.md."""
