from collections.abc import Mapping
from typing import Any

from rest_framework import serializers


class Input(serializers.Serializer[Any]):
    """Refuses a field that it does not know: a misspelt one must not change a design unnoticed."""

    def to_internal_value(self, data: Any) -> Any:
        # A form sends a dictionary's entries as FIELD.KEY.
        given = {name.partition(".")[0] for name in data} if isinstance(data, Mapping) else set()
        if unknown := sorted(given - set(self.fields)):
            known = ", ".join(self.fields)
            errors = {ascii(name)[1:-1]: [f"Not a field. They are: {known}."] for name in unknown}
            raise serializers.ValidationError(errors)
        return super().to_internal_value(data)


class Reason(Input):
    reason = serializers.CharField(required=False, allow_blank=True, help_text="For the audit log.")


def names(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **{"required": False, **options})


def whole(**options: Any) -> serializers.IntegerField:
    """Within what a database column holds. The services know the real limits."""
    return serializers.IntegerField(
        min_value=0, max_value=2**31 - 1, **{"required": False, **options}
    )
