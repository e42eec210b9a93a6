"""Reads a job that runs in production, and writes an experiment file for it."""
