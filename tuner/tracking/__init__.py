"""MLflow, which is a view of the storage and can be rebuilt from it."""
