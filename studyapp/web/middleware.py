import time
from collections.abc import Callable

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import resolve_url
from django.utils.deprecation import MiddlewareMixin
from django.views.defaults import page_not_found

from studyapp.errors import NotFound

Handler = Callable[[HttpRequest], HttpResponse]


def health(get_response: Handler) -> Handler:
    """Answers before the host and HTTPS checks, as a load balancer asks by bare address."""

    def answer(request: HttpRequest) -> HttpResponse:
        if request.path.rstrip("/") != "/healthz":
            return get_response(request)
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1 FROM django_migrations LIMIT 1")
        except Error:
            return HttpResponse("The database does not answer.\n", "text/plain", status=503)
        return HttpResponse("ok\n", "text/plain")

    return answer


def idle_timeout(get_response: Handler) -> Handler:
    """A session expires a fixed time after it was last saved, so activity saves it.

    Not on every request, since each save is a write; and not for a page that refreshes itself.
    """

    def answer(request: HttpRequest) -> HttpResponse:
        by_script = "HX-Request" in request.headers
        if SESSION_KEY in request.session and not (by_script and request.method == "GET"):
            now = int(time.time())
            if now - request.session.get("active_at", 0) > settings.SESSION_COOKIE_AGE / 20:
                request.session["active_at"] = now
        response = get_response(request)
        if by_script and response.get("Location", "").startswith(resolve_url(settings.LOGIN_URL)):
            # htmx would put the sign-in page inside the old one, and leave that on the screen.
            return HttpResponse(headers={"HX-Refresh": "true"})
        return response

    return answer


class NotFoundMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return page_not_found(request, error) if isinstance(error, NotFound) else None
