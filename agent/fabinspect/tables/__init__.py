"""Delimited text as people, instruments and spreadsheets save it."""

from fabinspect.tables.header import read_table
from fabinspect.tables.names import column_key, listed
from fabinspect.tables.numerals import number_in
from fabinspect.tables.table import Row, Table

__all__ = ["Row", "Table", "column_key", "listed", "number_in", "read_table"]
