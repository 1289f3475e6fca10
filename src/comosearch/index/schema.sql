-- Format 1. docs/index-format.md explains it. Paths are bytes, as the file system has them.
PRAGMA application_id = 0x436F4D6F;
PRAGMA user_version = 1;

CREATE TABLE model (preset TEXT NOT NULL, digest TEXT NOT NULL, archive BLOB NOT NULL);

-- One row for each distinct file content, however many files hold it.
CREATE TABLE pictures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    signature BLOB NOT NULL,
    details BLOB NOT NULL
);

-- A file has either a picture, or the problem that kept it from being read.
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL UNIQUE,
    size INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    inode INTEGER NOT NULL,
    picture INTEGER REFERENCES pictures,
    problem TEXT
);
CREATE INDEX files_by_picture ON files (picture);
CREATE INDEX files_by_size ON files (size);
CREATE INDEX files_in_order ON files (path) WHERE picture NOT NULL;

CREATE TABLE revision (number INTEGER NOT NULL);
INSERT INTO revision VALUES (0);
CREATE TRIGGER file_added AFTER INSERT ON files BEGIN UPDATE revision SET number = number + 1; END;
CREATE TRIGGER file_changed AFTER UPDATE ON files BEGIN UPDATE revision SET number = number + 1; END;
CREATE TRIGGER file_removed AFTER DELETE ON files BEGIN UPDATE revision SET number = number + 1; END;

-- What the user asked to index, where walking it led, and what the user took out again.
CREATE TABLE roots (
    path BLOB PRIMARY KEY,
    is_folder INTEGER NOT NULL,
    is_nested INTEGER NOT NULL,
    exclude TEXT NOT NULL
);
CREATE TABLE outposts (
    root BLOB NOT NULL REFERENCES roots ON DELETE CASCADE ON UPDATE CASCADE,
    path BLOB NOT NULL,
    is_folder INTEGER NOT NULL,
    PRIMARY KEY (root, path)
);
CREATE TABLE left_out (path BLOB PRIMARY KEY);

CREATE TABLE tagged (
    picture INTEGER PRIMARY KEY REFERENCES pictures ON DELETE CASCADE,
    annotator TEXT NOT NULL
);
CREATE TABLE labels (
    picture INTEGER NOT NULL REFERENCES tagged ON DELETE CASCADE,
    keyword TEXT NOT NULL,
    folded TEXT NOT NULL,
    confidence REAL NOT NULL,
    outlines TEXT NOT NULL
);
CREATE INDEX labels_by_picture ON labels (picture);
CREATE INDEX labels_by_keyword ON labels (folded, picture, confidence);

-- The state of each run of 1024 picture ids, which tells whether a FAISS file is current.
CREATE TABLE blocks (
    number INTEGER PRIMARY KEY,
    pictures INTEGER NOT NULL,
    last_added INTEGER NOT NULL,
    removals INTEGER NOT NULL
);
CREATE TRIGGER picture_added AFTER INSERT ON pictures BEGIN
    INSERT INTO blocks VALUES (new.id / 1024, 1, new.id, 0)
    ON CONFLICT (number) DO UPDATE SET pictures = pictures + 1, last_added = new.id;
END;
CREATE TRIGGER picture_removed AFTER DELETE ON pictures BEGIN
    UPDATE blocks SET pictures = pictures - 1, removals = removals + old.id
    WHERE number = old.id / 1024;
END;
