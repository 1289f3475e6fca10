"""Pages and tables written to disk: contact sheets, and an evaluation's report."""
