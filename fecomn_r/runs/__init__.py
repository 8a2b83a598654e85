"""The pipeline, and the run folder's format."""
