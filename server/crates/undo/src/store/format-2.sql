-- Takes a store from format 1 to format 2. A new store goes through both.

-- A version that is a file in `files/` has a row here, and one in `versions` with `packed` 2 and no bytes.
CREATE TABLE loose (digest TEXT PRIMARY KEY, size INTEGER NOT NULL) STRICT, WITHOUT ROWID;
-- The files that are to be removed before the transaction commits.
CREATE TABLE dropped (digest TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- The turn of the tree's root in which it was last kept.
ALTER TABLE holds ADD COLUMN turn TEXT;
-- 0 for source, 1 for an ignored file and 2 for git's own.
ALTER TABLE holds ADD COLUMN area INTEGER NOT NULL DEFAULT 0;
-- It is a deleted file, which takes no more space than it did before.
ALTER TABLE holds ADD COLUMN is_free INTEGER NOT NULL DEFAULT 0;
CREATE INDEX holds_by_turn ON holds (turn) WHERE turn IS NOT NULL;

-- The turns whose versions are never evicted.
CREATE TABLE open_turns (root TEXT PRIMARY KEY, turn TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE VIEW sizes AS
    SELECT digest, length(bytes) + coalesce(loose.size, 0) AS size FROM versions LEFT JOIN loose USING (digest);
CREATE VIEW protected AS
    SELECT digest, min(is_free) AS is_free FROM open_turns CROSS JOIN holds USING (turn) GROUP BY digest;

CREATE TRIGGER count_loose AFTER INSERT ON loose BEGIN
    UPDATE totals SET size = size + new.size;
    DELETE FROM dropped WHERE digest = new.digest;
END;
CREATE TRIGGER drop_loose AFTER DELETE ON versions WHEN old.packed = 2 BEGIN
    UPDATE totals SET size = size - (SELECT size FROM loose WHERE digest = old.digest);
    DELETE FROM loose WHERE digest = old.digest;
    INSERT OR IGNORE INTO dropped VALUES (old.digest);
END;

-- Format 1 kept a copy of the whole workspace, which recording does without. It stays if an open turn has its baseline there.
DELETE FROM watchers WHERE turn IS NULL;
DELETE FROM tree WHERE NOT EXISTS (SELECT 1 FROM watchers);
DELETE FROM versions WHERE digest IN (SELECT digest FROM uses WHERE NOT is_watched AND used IS NULL);
-- Format 1 had no modes of folders.
UPDATE tree SET mode = 0 WHERE kind = 0;
UPDATE earlier SET mode = 0 WHERE kind = 0;
