"""Screen, explain, validate and suggest."""
