CREATE TABLE clients (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, redirects TEXT NOT NULL, secret_hash TEXT, created INTEGER NOT NULL,
    is_approved INTEGER NOT NULL DEFAULT 0
);

-- A named token's grant has no client and no audience.
CREATE TABLE grants (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, client TEXT, audience TEXT, project TEXT NOT NULL, profile TEXT NOT NULL,
    created INTEGER NOT NULL, expires INTEGER NOT NULL, used INTEGER
);

-- `binding` is what a code must be redeemed with.
CREATE TABLE tokens (
    hash TEXT PRIMARY KEY, grant_id TEXT NOT NULL, kind TEXT NOT NULL, expires INTEGER NOT NULL,
    is_spent INTEGER NOT NULL DEFAULT 0, binding TEXT
) WITHOUT ROWID;
CREATE INDEX tokens_by_grant ON tokens (grant_id);
CREATE INDEX tokens_by_expiry ON tokens (expires);
CREATE TRIGGER revoke AFTER DELETE ON grants BEGIN DELETE FROM tokens WHERE grant_id = old.id; END;
