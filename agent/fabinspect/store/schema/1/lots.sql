-- A lot on one tool under one model. Two models measure two things, even if they name them alike.
CREATE TABLE visits (
    key INTEGER PRIMARY KEY,
    lot TEXT NOT NULL,
    tool TEXT NOT NULL,
    model TEXT NOT NULL,
    last_at REAL NOT NULL,
    is_charted INTEGER NOT NULL DEFAULT 0,
    UNIQUE (lot, tool, model)
);
CREATE INDEX visits_by_time ON visits (last_at);
CREATE INDEX uncharted_visits ON visits (tool, last_at) WHERE NOT is_charted;

-- In the next two, the wafer is '' for results that name none.
CREATE TABLE verdicts (
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    wafer TEXT NOT NULL,
    verdict TEXT NOT NULL,
    n INTEGER NOT NULL,
    PRIMARY KEY (visit, wafer, verdict)
) WITHOUT ROWID;

CREATE TABLE tallies (
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    wafer TEXT NOT NULL,
    measure TEXT NOT NULL,
    place INTEGER NOT NULL,  -- among the result's measures, of which the first matters most
    n INTEGER NOT NULL,
    mean REAL NOT NULL,
    squares REAL NOT NULL,
    least REAL NOT NULL,
    greatest REAL NOT NULL,
    area_cm2 REAL,
    is_count INTEGER NOT NULL,
    low REAL,
    high REAL,
    PRIMARY KEY (visit, wafer, measure)
) WITHOUT ROWID;

CREATE TABLE charts (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    tool TEXT NOT NULL,
    model TEXT NOT NULL,
    measure TEXT NOT NULL,
    is_density INTEGER NOT NULL,
    siblings INTEGER NOT NULL,  -- the charts that its latest lot was judged on, itself included
    begun_after INTEGER NOT NULL DEFAULT 0,  -- points up to this one belong to an earlier baseline
    frozen_after INTEGER,  -- the last point of the baseline, once it is whole
    centre REAL,
    sigma REAL,
    skewness REAL NOT NULL DEFAULT 0,
    freedom REAL NOT NULL DEFAULT 0,
    standing TEXT NOT NULL DEFAULT '[]',  -- after its latest lot, as JSON: what lists and scrapes show
    UNIQUE (tool, model, measure, is_density)
);

CREATE TABLE points (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    chart INTEGER NOT NULL REFERENCES charts,
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    value REAL NOT NULL,
    exposure REAL,
    tally TEXT NOT NULL,  -- of the whole lot, as JSON
    has_alarmed INTEGER NOT NULL DEFAULT 0,
    UNIQUE (visit, chart)
);
CREATE INDEX points_by_chart ON points (chart);
