"""Nanoimprint defect risk of a GDSII or OASIS layout, before any wafer is made."""
