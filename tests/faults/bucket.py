"""moto's S3 server on loopback, with the faults of real stores."""

import base64
import hashlib
import re
import threading
from datetime import datetime, timedelta

from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response


class FaultyS3:
    # By how much its clock is ahead.
    skew = timedelta(0)
    # Keys that hold this cannot be deleted.
    locked = None
    bulk_delete = True

    def __enter__(self):
        self._moto = DomainDispatcherApplication(create_backend_app)
        answer = Request.application(lambda request: self._answer(request))
        self._server = make_server("127.0.0.1", 0, answer, threaded=True)
        self.port = self._server.port
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def _answer(self, request):
        if request.method == "POST" and "delete" in request.args:
            return self._delete_many(request)
        if request.method == "DELETE" and self.locked and self.locked in request.path:
            return _error("AccessDenied", 403)
        response = Response.from_app(self._moto, request.environ, buffered=True)
        if request.method == "GET" and response.data.count(b"<LastModified>"):
            response.data = re.sub(
                r"(?<=<LastModified>)[^<]+", self._skewed, response.data.decode()
            )
        return response

    def _skewed(self, time):
        return (datetime.fromisoformat(time[0]) + self.skew).isoformat()

    def _delete_many(self, request):
        """As older stores do, it insists on Content-MD5."""
        if not self.bulk_delete:
            return _error("NotImplemented", 400)
        digest = base64.b64encode(hashlib.md5(request.data).digest()).decode()
        if request.headers.get("Content-MD5") != digest:
            return _error("MissingContentMD5", 400)
        refusals = ""
        for key in re.findall("<Key>(.*?)</Key>", request.data.decode()):
            path = f"{request.path.rstrip('/')}/{key}"
            one = Request.from_values(path, request.host_url, method="DELETE")
            one.environ["HTTP_AUTHORIZATION"] = request.headers["Authorization"]
            if self._answer(one).status_code == 403:
                refusals += f"<Error><Key>{key}</Key><Code>AccessDenied</Code></Error>"
        return Response(f"<DeleteResult>{refusals}</DeleteResult>")


def _error(code, status):
    return Response(f"<Error><Code>{code}</Code><Message>Refused</Message></Error>", status)
