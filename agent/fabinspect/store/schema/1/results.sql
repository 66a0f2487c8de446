CREATE INDEX results_not_passed ON results (verdict) WHERE verdict != 'pass';

-- Once a result is dropped its id is free again, and a failure under it is news.
CREATE TRIGGER forget_occurrences AFTER DELETE ON results BEGIN
    DELETE FROM occurrences WHERE tool = old.tool AND measurement = old.id;
END;
