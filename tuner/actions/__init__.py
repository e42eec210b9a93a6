"""The work behind each function of `tuner.api`, in a module of the same name."""
