"""Where Flink runs, in containers or as plain processes, and the folders that a trial shares with it."""
