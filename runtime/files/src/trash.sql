-- A row is written before its content, which is `trash/ID`. One with no content stands for nothing.
CREATE TABLE kept (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, project TEXT NOT NULL, path TEXT NOT NULL,
    reason TEXT NOT NULL, bytes INTEGER NOT NULL, at INTEGER NOT NULL
);
CREATE INDEX kept_by_path ON kept (path);
CREATE INDEX kept_by_age ON kept (at);
CREATE INDEX kept_by_worth ON kept (reason = 'trash', number);

-- Even an empty file takes a block.
CREATE TABLE total (bytes INTEGER NOT NULL);
INSERT INTO total VALUES (0);
CREATE TRIGGER added AFTER INSERT ON kept BEGIN UPDATE total SET bytes = bytes + max(new.bytes, 4096); END;
CREATE TRIGGER removed AFTER DELETE ON kept BEGIN UPDATE total SET bytes = bytes - max(old.bytes, 4096); END;
