from typing import Any

from django import template

from studyapp.models import Study, User
from studyapp.queries.reading.blinded import owner_of

register = template.Library()


@register.inclusion_tag("reading/unsent.html")
def unsent_ratings(study: Study | None = None, user: User | None = None) -> dict[str, Any]:
    """Names the user's ratings that still wait in this browser; with no arguments, anyone's."""
    if study is None:
        return {"shown": True}
    reader = study.readers.filter(user=user).first()
    return {"shown": reader is not None, "reader": reader, "owner": reader and owner_of(reader)}
