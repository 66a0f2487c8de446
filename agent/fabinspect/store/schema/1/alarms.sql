CREATE TABLE alarms (
    alarm_id TEXT PRIMARY KEY,
    tool TEXT NOT NULL,
    grouping TEXT NOT NULL,
    state TEXT NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX open_alarms ON alarms (tool, grouping) WHERE state != 'cleared';
