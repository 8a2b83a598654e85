"""A user's file or a public data set in, checked measurements out."""
