"""What is stored, the figures in it, and the fingerprint that names a study."""
