-- One row, which counts commits across all sessions.
CREATE TABLE clock (commits INTEGER NOT NULL) STRICT;
INSERT INTO clock VALUES (0);

-- All but `key` and `id` is a cache of the fold, so that listing sessions loads none of them.
CREATE TABLE sessions (
    key         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    sequence    INTEGER NOT NULL,
    last_active INTEGER NOT NULL, -- the commit that last changed `updatedAt`; clocks tie and go back
    summary     TEXT NOT NULL
) STRICT;

-- `place` is the session's key in the high bits and the sequence in the low 40. A session's events are
-- therefore one range of the table, with no index beside it.
CREATE TABLE events (
    place          INTEGER PRIMARY KEY,
    commit_number  INTEGER NOT NULL,
    event_type     TEXT NOT NULL,
    timestamp      INTEGER NOT NULL,
    event_id       TEXT NOT NULL,
    source         TEXT,
    turn           TEXT,
    schema_version INTEGER NOT NULL,
    payload        ANY NOT NULL
) STRICT;

CREATE TABLE blobs (digest TEXT PRIMARY KEY, bytes BLOB NOT NULL) STRICT;

-- The reply that is arriving, overwritten as it grows.
CREATE TABLE drafts (session INTEGER PRIMARY KEY, reply_id TEXT NOT NULL, text TEXT NOT NULL) STRICT;

-- The first result of each request that had a `requestId`.
CREATE TABLE receipts (
    request TEXT PRIMARY KEY,
    session INTEGER NOT NULL,
    result  TEXT NOT NULL
) STRICT, WITHOUT ROWID;
