from analysis.errors import AnalysisError
from segmentation.errors import SegmentationError


class Refused(ValueError):
    """A service will not do what was asked. The message is written for the user."""


class Conflict(Refused):
    """The request builds on a state that has since changed."""


class NotFound(LookupError):
    """There is no such thing, or the user may not know of it."""


# Commands, pages, endpoints and jobs show these as messages; anything else is a bug.
USER_ERRORS = (Refused, SegmentationError, AnalysisError)
