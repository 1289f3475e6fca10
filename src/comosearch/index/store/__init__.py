"""All that is stored: the SQLite database, its migration, and the FAISS caches beside it."""
