CREATE TABLE alarms (
    key INTEGER PRIMARY KEY,
    alarm_id TEXT NOT NULL UNIQUE,
    tool TEXT NOT NULL,
    grouping TEXT NOT NULL,  -- what its occurrences share
    lot TEXT,
    state TEXT NOT NULL,
    severity TEXT NOT NULL,
    changed_at REAL NOT NULL,
    shelved_until REAL,
    body BLOB NOT NULL,  -- the JSON as published
    urgency INTEGER AS (  -- the lower, the sooner it needs someone
        CASE state WHEN 'raised' THEN 0 WHEN 'acknowledged' THEN 10 WHEN 'shelved' THEN 20 ELSE 30 END
        + CASE severity WHEN 'high' THEN 0 WHEN 'medium' THEN 1 ELSE 2 END
    )
);
CREATE INDEX open_alarms ON alarms (tool, grouping) WHERE state != 'cleared';
CREATE INDEX alarms_by_state ON alarms (state, severity, tool) WHERE state != 'cleared';
CREATE INDEX urgent_alarms ON alarms (urgency, key DESC) WHERE state != 'cleared';
CREATE INDEX urgent_alarms_by_tool ON alarms (tool, urgency, key DESC) WHERE state != 'cleared';
CREATE INDEX cleared_alarms ON alarms (changed_at) WHERE state = 'cleared';
CREATE INDEX shelved_alarms ON alarms (shelved_until) WHERE shelved_until IS NOT NULL;
CREATE INDEX alarms_by_lot ON alarms (lot) WHERE lot IS NOT NULL;

-- The measurements that each alarm counts. One may have no result yet.
CREATE TABLE occurrences (
    tool TEXT NOT NULL,
    measurement TEXT NOT NULL,
    cause TEXT NOT NULL,
    digest BLOB NOT NULL,  -- empty, unless the id was used again for other data
    alarm_id TEXT NOT NULL REFERENCES alarms (alarm_id) ON DELETE CASCADE,
    UNIQUE (tool, measurement, cause, digest)
);
CREATE INDEX occurrences_by_alarm ON occurrences (alarm_id);

CREATE TABLE holds (
    key INTEGER PRIMARY KEY,
    hold_id TEXT NOT NULL UNIQUE,
    tool TEXT NOT NULL,
    lot TEXT NOT NULL,
    released_at REAL,
    body BLOB NOT NULL
);
CREATE INDEX holds_by_lot ON holds (lot);
CREATE INDEX standing_holds ON holds (tool, lot) WHERE released_at IS NULL;
CREATE INDEX released_holds ON holds (released_at) WHERE released_at IS NOT NULL;

CREATE TABLE audit (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    subject TEXT NOT NULL,
    tool TEXT NOT NULL,
    action TEXT NOT NULL,
    who TEXT,
    why TEXT NOT NULL
);
CREATE INDEX audit_by_subject ON audit (subject);
