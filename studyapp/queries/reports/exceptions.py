"""What the report says of readers who were not blind."""

from studyapp.models import BlindingException, Study
from studyapp.queries.design.readers import unblindings
from studyapp.queries.reports.ratings import counted_readers


def exception_sentences(study: Study) -> list[str]:
    exceptions = BlindingException.objects.filter(reader__in=counted_readers(study))
    return [_sentence(study, exception) for exception in exceptions.select_related("reader")]


def _sentence(study: Study, exception: BlindingException) -> str:
    reader, made = exception.reader, exception.created_at
    looked = unblindings(study).filter(user=reader.user_id, created_at__lte=made).exists()
    rated = reader.readings.filter(answered_at__lt=made).exists()
    return (
        f"Reader {reader} {'had' if looked else 'could have'} opened the outlines by source or the "
        f"results, and so was not blind. On {made:%Y-%m-%d} a coordinator let them "
        f"{'go on reading' if rated else 'read'} by exception, for this reason: "
        f"“{exception.reason.rstrip('.')}.”"
    )
