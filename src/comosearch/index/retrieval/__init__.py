"""The one pipeline: a query and a filter, retrievers, fusion, re-ranking and a score."""
