"""Predict a property from composition, with caret's models in real R.

Names load on first use, so importing the package touches neither R nor the network.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
