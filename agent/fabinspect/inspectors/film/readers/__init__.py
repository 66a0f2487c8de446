"""A reader a vendor. Each turns a file's lines into a table with named columns, which `columns` converts."""
