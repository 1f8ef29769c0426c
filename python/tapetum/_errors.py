"""What the package raises. The extension looks these up by name."""


class Error(Exception):
    """Every failure that Tapetum reports."""


class InputError(Error, ValueError):
    """An argument has the wrong type, shape or value. The message names it."""


class ModelError(Error, RuntimeError):
    """A model cannot be found, read or compiled."""


class InferenceError(Error, RuntimeError):
    """A loaded model failed while it ran."""


class ClosedError(Error, RuntimeError):
    """The model has been closed."""


class TapetumWarning(UserWarning):
    """A model was loaded or answered, but not quite as it was asked to."""


# Tracebacks then show the names that can be imported.
for kind in (Error, *Error.__subclasses__(), TapetumWarning):
    kind.__module__ = "tapetum"
