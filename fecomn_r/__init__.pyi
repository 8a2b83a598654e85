from .errors import FecomnError as FecomnError
