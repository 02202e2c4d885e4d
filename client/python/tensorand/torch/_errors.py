from tensorand._intercept._errors import CannotServeError, UnservedError, UnservedWarning

__all__ = ["CannotServeError", "UnservedError", "UnservedWarning"]
