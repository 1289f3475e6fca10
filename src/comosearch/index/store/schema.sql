-- Format 2. docs/index-format.md explains it. Paths are bytes, as the file system has them.
PRAGMA application_id = 0x436F4D6F;
PRAGMA user_version = 2;

-- The current model, and earlier ones for as long as a frame is searched under them.
CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    is_current INTEGER NOT NULL,
    preset TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    archive BLOB NOT NULL
);
CREATE TABLE extractors (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    version TEXT NOT NULL,
    UNIQUE (name, version)
);

-- One row for each distinct file content, however many files hold it.
CREATE TABLE contents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    taken TEXT,
    camera TEXT,
    reader INTEGER NOT NULL
);
CREATE INDEX contents_by_date ON contents (taken);
CREATE INDEX contents_by_reader ON contents (reader);

-- A frame has every feature that its model needs.
CREATE TABLE frames (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    content INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
    number INTEGER NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    model INTEGER NOT NULL,
    tag INTEGER NOT NULL,
    UNIQUE (content, number)
);
CREATE TABLE features (
    frame INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE,
    extractor INTEGER NOT NULL,
    record BLOB NOT NULL,
    UNIQUE (frame, extractor)
);

-- A file has either a content, or the problem that kept it from being read.
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL UNIQUE,
    size INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    inode INTEGER NOT NULL,
    content INTEGER REFERENCES contents,
    problem TEXT
);
CREATE INDEX files_by_content ON files (content);
CREATE INDEX files_by_size ON files (size, inode);
CREATE INDEX files_in_order ON files (path, content) WHERE content NOT NULL;

-- What the user asked to index, where walking it led, and what the user keeps out.
CREATE TABLE roots (path BLOB PRIMARY KEY, is_folder INTEGER NOT NULL, is_nested INTEGER NOT NULL);
CREATE TABLE links (
    source BLOB NOT NULL,
    target BLOB NOT NULL,
    is_folder INTEGER NOT NULL,
    PRIMARY KEY (source, target, is_folder)
);
CREATE TABLE exclusions (path BLOB PRIMARY KEY, patterns TEXT NOT NULL);
CREATE TABLE left_out (path BLOB PRIMARY KEY);

CREATE TABLE tagged (
    content INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
    annotator TEXT NOT NULL,
    PRIMARY KEY (content, annotator)
) WITHOUT ROWID;
CREATE TABLE labels (
    content INTEGER NOT NULL,
    annotator TEXT NOT NULL,
    keyword TEXT NOT NULL,
    folded TEXT NOT NULL,
    confidence REAL NOT NULL,
    outlines TEXT NOT NULL,
    FOREIGN KEY (content, annotator) REFERENCES tagged ON DELETE CASCADE
);
CREATE INDEX labels_by_content ON labels (content, annotator);
CREATE INDEX labels_by_keyword ON labels (folded, content, confidence);

-- What finding duplicates has worked out, which can all be worked out again.
CREATE TABLE examined (
    content INTEGER PRIMARY KEY REFERENCES contents ON DELETE CASCADE,
    version TEXT NOT NULL,
    links TEXT NOT NULL
);
CREATE TABLE glimpses (
    content INTEGER PRIMARY KEY REFERENCES contents ON DELETE CASCADE,
    record BLOB NOT NULL
);
CREATE TABLE verdicts (
    first INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
    second INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
    version TEXT NOT NULL,
    verdict TEXT NOT NULL,
    PRIMARY KEY (first, second)
);
CREATE INDEX verdicts_by_second ON verdicts (second);

-- What the user decided about duplicates, and where cleaning has put files.
CREATE TABLE keepers (digest BLOB PRIMARY KEY, file INTEGER NOT NULL);
CREATE TABLE dismissals (number INTEGER NOT NULL, digest BLOB NOT NULL, file INTEGER NOT NULL);
CREATE TABLE cleanings (id INTEGER PRIMARY KEY, is_finished INTEGER NOT NULL);
CREATE TABLE moves (
    held BLOB PRIMARY KEY,
    cleaning INTEGER NOT NULL REFERENCES cleanings ON DELETE CASCADE,
    origin BLOB NOT NULL
);

CREATE TABLE revision (number INTEGER NOT NULL);
INSERT INTO revision VALUES (0);
CREATE TRIGGER file_added AFTER INSERT ON files BEGIN UPDATE revision SET number = number + 1; END;
CREATE TRIGGER file_changed AFTER UPDATE ON files BEGIN UPDATE revision SET number = number + 1; END;
CREATE TRIGGER file_removed AFTER DELETE ON files BEGIN UPDATE revision SET number = number + 1; END;
CREATE TRIGGER content_read AFTER UPDATE ON contents BEGIN UPDATE revision SET number = number + 1; END;
CREATE TRIGGER content_tagged AFTER INSERT ON tagged BEGIN UPDATE revision SET number = number + 1; END;

-- Which frames each run of 16,384 ids holds, in a sum that tells whether a FAISS file is current.
CREATE TABLE segments (
    model INTEGER NOT NULL,
    number INTEGER NOT NULL,
    frames INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (model, number)
) WITHOUT ROWID;
CREATE TRIGGER frame_added AFTER INSERT ON frames BEGIN
    INSERT INTO segments VALUES (new.model, new.id / 16384, 1, new.tag + new.id)
    ON CONFLICT DO UPDATE SET frames = frames + 1, checksum = checksum + excluded.checksum;
END;
CREATE TRIGGER frame_removed AFTER DELETE ON frames BEGIN
    UPDATE segments SET frames = frames - 1, checksum = checksum - old.tag - old.id
    WHERE model = old.model AND number = old.id / 16384;
END;
CREATE TRIGGER frame_upgraded AFTER UPDATE OF model ON frames BEGIN
    UPDATE segments SET frames = frames - 1, checksum = checksum - old.tag - old.id
    WHERE model = old.model AND number = old.id / 16384;
    INSERT INTO segments VALUES (new.model, new.id / 16384, 1, new.tag + new.id)
    ON CONFLICT DO UPDATE SET frames = frames + 1, checksum = checksum + excluded.checksum;
    UPDATE revision SET number = number + 1;
END;
