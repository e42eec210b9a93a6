"""The experiment file, the study, its result, MLflow and the command line."""
