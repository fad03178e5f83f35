-- Both trust tables count revisions in one sequence, so that their rows can be ordered.
CREATE TABLE accepted (
    project TEXT NOT NULL, subject TEXT NOT NULL, checkout TEXT NOT NULL, content TEXT NOT NULL, revision INTEGER NOT NULL,
    PRIMARY KEY (project, subject, checkout)
);
CREATE INDEX accepted_by_revision ON accepted (revision);
CREATE TABLE pinned (project TEXT NOT NULL, hash TEXT NOT NULL, revision INTEGER NOT NULL, PRIMARY KEY (project, hash));
CREATE INDEX pinned_by_revision ON pinned (revision);

CREATE TABLE approvals (
    id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL UNIQUE, project TEXT NOT NULL, question TEXT NOT NULL,
    expires INTEGER NOT NULL, approved INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY, at INTEGER NOT NULL, project TEXT NOT NULL, door TEXT NOT NULL, client TEXT NOT NULL,
    session TEXT NOT NULL, events TEXT NOT NULL, action TEXT NOT NULL, subject TEXT NOT NULL, outcome TEXT NOT NULL,
    rule TEXT, micros INTEGER NOT NULL, tokens INTEGER NOT NULL, hash TEXT NOT NULL
);
CREATE TABLE audit_anchor (only INTEGER PRIMARY KEY, id INTEGER NOT NULL, hash TEXT NOT NULL);

CREATE TABLE notes (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE parsed (checkout TEXT PRIMARY KEY, source TEXT NOT NULL, content TEXT NOT NULL);

CREATE TABLE memos (key TEXT PRIMARY KEY, content TEXT NOT NULL, expires INTEGER NOT NULL);
