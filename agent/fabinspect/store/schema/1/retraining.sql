-- Every change of a tool's models. Its newest row is what stands.
CREATE TABLE model_changes (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    tool TEXT NOT NULL,
    at REAL NOT NULL,
    action TEXT NOT NULL,
    who TEXT NOT NULL,
    why TEXT NOT NULL,
    after_result INTEGER NOT NULL,  -- the newest result at that time
    serving_sha256 TEXT NOT NULL,
    lineup TEXT NOT NULL  -- JSON
);
CREATE INDEX model_changes_by_tool ON model_changes (tool);

-- What a shadow made of its tool's latest measurements.
CREATE TABLE shadow_results (
    result INTEGER PRIMARY KEY REFERENCES results ON DELETE CASCADE,
    tool TEXT NOT NULL,
    change INTEGER NOT NULL REFERENCES model_changes,
    live_verdict TEXT NOT NULL,
    verdict TEXT NOT NULL,
    reason TEXT,
    differences TEXT NOT NULL  -- JSON: each measure, the shadow's less the live model's
);
CREATE INDEX shadow_results_by_tool ON shadow_results (tool);

CREATE TABLE labels (
    result INTEGER PRIMARY KEY REFERENCES results,
    tool TEXT NOT NULL,
    at REAL NOT NULL,
    who TEXT NOT NULL,
    decision TEXT,
    error REAL,  -- of the result against this label, where both have an answer
    label TEXT NOT NULL  -- JSON
);
CREATE INDEX labels_by_tool ON labels (tool);
CREATE INDEX labels_by_time ON labels (tool, at);
