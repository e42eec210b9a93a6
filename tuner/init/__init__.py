"""Writes an experiment file for a job that runs in production."""
