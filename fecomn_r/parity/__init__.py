"""R against scikit-learn, and against caret."""
