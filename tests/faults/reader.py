"""A simulated reader's browser: the requests that the reading screen makes, over real HTTP."""

import json
import struct
from http.client import HTTPConnection


class WrongAnswer(Exception):
    pass


class Reader:
    def __init__(self, port, study_id, cookie):
        self.connection = HTTPConnection("127.0.0.1", port, timeout=60)
        self.study_id = study_id
        self.cookie = cookie
        self.headers = {"Cookie": cookie, "Content-Type": "application/json"}

    def request(self, path, body=None, expect=200):
        try:
            data = body and json.dumps(body).encode()
            self.connection.request("POST" if body else "GET", path, data, self.headers)
            response = self.connection.getresponse()
            content = response.read()
        except Exception:
            self.connection.close()
            raise
        if response.status != expect:
            raise WrongAnswer(f"{response.status} from {path}: {content[:200]!r}")
        return content

    def open_readings(self):
        sitting = json.loads(self.request(f"/api/studies/{self.study_id}/sitting/"))
        csrf = sitting["csrf"]
        self.headers |= {"Cookie": f"{self.cookie}; csrftoken={csrf}", "X-CSRFToken": csrf}
        return [reading for reading in sitting["readings"] if not reading["revision"]]

    def open_tokens(self):
        return [reading["token"] for reading in self.open_readings()]

    def load_images(self, token):
        """Every slice, in the viewer's batches. Returns the size of each response."""
        opening = self.request(f"/api/readings/{token}/opening/")
        facts = json.loads(opening[4 : 4 + struct.unpack_from("<I", opening)[0]])
        depth, batch = facts["shape"][2], min(32, max(1, 4_000_000 // facts["slice_bytes"]))
        paths = ["outlines/"] * (len(facts["structures"]) > 1)
        for start in range(0, depth, batch):
            wanted = range(start, min(depth, start + batch))
            paths.append("slices/?" + "&".join(f"at={at}" for at in wanted))
        return [len(opening), *(len(self.request(f"/api/readings/{token}/{p}")) for p in paths)]

    def save(self, token, key, rating, **further):
        body = {"key": key, "revision": 0, "rating": rating, "active_seconds": 10, **further}
        return json.loads(self.request(f"/api/readings/{token}/submissions/", body, expect=201))
