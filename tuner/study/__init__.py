"""One run of a study: its loop, its budget and its workers. Here the runners meet the storage."""
