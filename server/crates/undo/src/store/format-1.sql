-- `bytes` is a zstd frame if `packed`. It comes last, so that the other columns are read without it.
CREATE TABLE versions (digest TEXT PRIMARY KEY, packed INTEGER NOT NULL, bytes BLOB NOT NULL) STRICT;

-- One row: the size of all versions, and a clock that counts writes.
CREATE TABLE totals (size INTEGER NOT NULL, clock INTEGER NOT NULL) STRICT;
INSERT INTO totals VALUES (0, 0);

-- The versions that a session's events name.
CREATE TABLE holds (
    digest  TEXT NOT NULL,
    session TEXT NOT NULL,
    used    INTEGER NOT NULL,
    PRIMARY KEY (digest, session)
) STRICT, WITHOUT ROWID;

-- The folders that a session made. A revert removes those that it empties.
CREATE TABLE folders (session TEXT, path BLOB, PRIMARY KEY (session, path)) STRICT, WITHOUT ROWID;

-- The workspace as the last scan found it. `Entry` explains the columns.
CREATE TABLE tree (
    path    BLOB PRIMARY KEY,
    kind    INTEGER NOT NULL,
    stamp   INTEGER,
    settled INTEGER,
    mode    INTEGER,
    digest  TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX tree_by_digest ON tree (digest);

-- A row for each session that uses the tree. It has a baseline while `turn` is set.
CREATE TABLE watchers (session TEXT PRIMARY KEY, turn TEXT, is_cut INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- A baseline is the tree, but for these rows, which scans have replaced since. So taking one copies
-- nothing, and comparing with it reads only what changed. `kind` is null where the tree had no row.
CREATE TABLE earlier (
    session TEXT NOT NULL,
    path    BLOB NOT NULL,
    kind    INTEGER,
    stamp   INTEGER,
    settled INTEGER,
    mode    INTEGER,
    digest  TEXT,
    PRIMARY KEY (session, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX earlier_by_digest ON earlier (digest);

CREATE VIEW uses AS
    SELECT digest,
           EXISTS (SELECT 1 FROM tree WHERE tree.digest = versions.digest)
               OR EXISTS (SELECT 1 FROM earlier WHERE earlier.digest = versions.digest) AS is_watched,
           (SELECT max(used) FROM holds WHERE holds.digest = versions.digest) AS used
    FROM versions;

CREATE TRIGGER count_added AFTER INSERT ON versions BEGIN
    UPDATE totals SET size = size + length(new.bytes);
END;
CREATE TRIGGER count_removed AFTER DELETE ON versions BEGIN
    UPDATE totals SET size = size - length(old.bytes);
END;
