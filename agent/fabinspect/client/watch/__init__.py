"""For a tool that only writes files: each whole file is copied into a spool, once."""
