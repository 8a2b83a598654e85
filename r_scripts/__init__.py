"""The R sources that ship with the package."""
