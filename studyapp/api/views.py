"""What all endpoints share: the role check and input validation."""

from typing import Any, cast

from rest_framework.generics import GenericAPIView
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.serializers import BaseSerializer

from studyapp.models import Study, User
from studyapp.queries.access import Permission, access_to
from studyapp.services.studies.members import record_unblinding


class SignedInView(GenericAPIView[Any]):
    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def validated(
        self, serializer_class: type[BaseSerializer[Any]] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        """The request's body, checked by the given serializer or else by the view's."""
        make = serializer_class or self.get_serializer_class()
        serializer = make(data=self.request.data, context=self.get_serializer_context(), **kwargs)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


class StudyView(SignedInView):
    """An endpoint under `studies/<study_id>/`. The strictest need is the default."""

    to_read = Permission.CURATE
    to_write = Permission.CURATE
    study: Study

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        permission = self.to_read if request.method in SAFE_METHODS else self.to_write
        self.access = access_to(self.kwargs["study_id"], self.user, permission)
        self.study = self.access.study
        record_unblinding(self.access, permission)
