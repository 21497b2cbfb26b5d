-- One row, which counts commits across all sessions.
CREATE TABLE clock (commits INTEGER NOT NULL) STRICT;
INSERT INTO clock VALUES (0);

-- `summary` is a cache of the fold, so that listing sessions loads none of them.
CREATE TABLE sessions (
    key         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    sequence    INTEGER NOT NULL, -- of its last event
    last_active INTEGER NOT NULL, -- the commit that last changed `updatedAt`; clocks tie and go back
    packed      INTEGER NOT NULL, -- the events up to this one are compressed
    summary     TEXT NOT NULL
) STRICT;

-- `place` is the session's key in the high bits and the sequence in the low 40. A session's events are
-- therefore one range of the table, and of each index.
CREATE TABLE events (
    place          INTEGER PRIMARY KEY,
    commit_number  INTEGER NOT NULL,
    event_type     TEXT NOT NULL,
    mark           TEXT,             -- a finer kind: a SessionEvent's state, or `respond`
    timestamp      INTEGER NOT NULL,
    event_id       TEXT NOT NULL,
    source         TEXT,
    turn           TEXT,
    schema_version INTEGER NOT NULL,
    -- The payload is in one of three places.
    pack           INTEGER,          -- an old one: the sequence that names its pack
    first_piece    INTEGER,          -- a long one
    last_piece     INTEGER,
    payload        TEXT              -- a short one
) STRICT;
CREATE INDEX events_by_type ON events (event_type);
CREATE INDEX events_by_mark ON events (mark) WHERE mark IS NOT NULL;
CREATE INDEX turn_ends ON events (turn) WHERE mark = 'turn_ended';

-- The times that each run of 1,024 events covers. `span` is `place >> 10`.
CREATE TABLE spans (span INTEGER PRIMARY KEY, earliest INTEGER NOT NULL, latest INTEGER NOT NULL) STRICT;

-- Long payloads, in pieces. The low bits of `place` count a session's pieces.
CREATE TABLE pieces (place INTEGER PRIMARY KEY, bytes BLOB NOT NULL) STRICT;

-- Old payloads of one type, as one zstd frame of entries "SEQUENCE PAYLOAD\0". `place` is that of the first.
CREATE TABLE packs (place INTEGER PRIMARY KEY, bytes BLOB NOT NULL) STRICT;

-- `place` is that of the checkpoint's base sequence.
CREATE TABLE snapshots (
    place       INTEGER PRIMARY KEY,
    snapshot_id TEXT NOT NULL,
    cause       TEXT NOT NULL,
    label       TEXT,
    created_at  INTEGER NOT NULL,
    version     TEXT NOT NULL,
    checksum    TEXT NOT NULL,
    bytes       BLOB NOT NULL
) STRICT;

CREATE TABLE blobs (digest TEXT PRIMARY KEY, bytes BLOB NOT NULL) STRICT;

-- A blob lasts while some session uses it.
CREATE TABLE blob_uses (
    session INTEGER NOT NULL,
    digest  TEXT NOT NULL,
    PRIMARY KEY (session, digest)
) STRICT, WITHOUT ROWID;

-- The reply that is arriving, overwritten as it grows.
CREATE TABLE drafts (session INTEGER PRIMARY KEY, reply_id TEXT NOT NULL, text TEXT NOT NULL) STRICT;

-- The first result of each request that had a `requestId`. A deletion's belongs to no session.
CREATE TABLE receipts (request TEXT PRIMARY KEY, session INTEGER, result TEXT NOT NULL) STRICT, WITHOUT ROWID;
