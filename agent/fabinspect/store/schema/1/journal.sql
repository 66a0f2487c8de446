-- Times are seconds since 1970 in UTC.

CREATE TABLE results (
    key INTEGER PRIMARY KEY AUTOINCREMENT,  -- the order of scoring
    tool TEXT NOT NULL,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    lot TEXT,
    wafer TEXT,
    verdict TEXT NOT NULL,
    model_sha256 TEXT NOT NULL,
    measured_at REAL NOT NULL,
    scored_at REAL NOT NULL,
    misfit REAL,
    doubt REAL,
    body BLOB NOT NULL,  -- the JSON as published
    UNIQUE (tool, id)
);
CREATE INDEX results_by_tool ON results (tool);
CREATE INDEX results_by_lot ON results (lot, wafer) WHERE lot IS NOT NULL;

-- Every message as it came. The digest outlasts the payload, so that a repeat is still known.
CREATE TABLE parts (
    tool TEXT NOT NULL,
    id TEXT NOT NULL,
    part INTEGER NOT NULL,
    digest BLOB NOT NULL,  -- BLAKE3
    codec TEXT NOT NULL,
    size INTEGER NOT NULL,
    file TEXT,  -- under raw/, if the payload is not here; several parts may share it
    start INTEGER,  -- in that file
    payload BLOB,
    UNIQUE (tool, id, part)
);
CREATE INDEX parts_by_file ON parts (file) WHERE file IS NOT NULL;

-- Measurements that have parts and no result yet.
CREATE TABLE scans (
    tool TEXT NOT NULL,
    id TEXT NOT NULL,
    model_sha256 TEXT NOT NULL,
    UNIQUE (tool, id)
);

-- Results whose payloads are still kept, with what their pictures are drawn from.
CREATE TABLE raw (
    result INTEGER PRIMARY KEY REFERENCES results ON DELETE CASCADE,
    passed INTEGER NOT NULL,
    size INTEGER NOT NULL,
    evidence BLOB NOT NULL
);
CREATE INDEX raw_by_verdict ON raw (passed);

CREATE TABLE raw_usage (size INTEGER NOT NULL);
INSERT INTO raw_usage VALUES (0);

-- Messages that the broker has not confirmed yet.
CREATE TABLE outbox (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    tool TEXT NOT NULL,
    topic TEXT NOT NULL,
    payload BLOB NOT NULL
);

-- Messages that were being inspected when the agent died.
CREATE TABLE suspects (
    digest BLOB PRIMARY KEY,
    crashes INTEGER NOT NULL
);

-- Where each tool's count of its measurements stands.
CREATE TABLE numberings (
    tool TEXT PRIMARY KEY,
    state TEXT NOT NULL
);

-- Retention spares a result, and its raw input, for as long as anything pins it.
CREATE TABLE pins (
    result INTEGER NOT NULL REFERENCES results,
    holder TEXT NOT NULL,  -- such as an alarm's id, or "label"
    PRIMARY KEY (result, holder)
) WITHOUT ROWID;
CREATE INDEX pins_by_holder ON pins (holder);
