"""A study's answer and a job's standing advice, as pure functions of the records."""
