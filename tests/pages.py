"""The site's pages and forms, used as a browser without scripts would use them."""

import re
from html import unescape

from django.test import Client
from django.urls import reverse

from tests import designs as d


class Visitor:
    """A signed-in user in one study: its coordinator, unless another is given."""

    def __init__(self, study, user=None):
        self.study, self.user = study, user or d.coordinator(study)
        self.client = Client(enforce_csrf_checks=True)
        self.client.force_login(self.user)

    def url(self, page, *ids):
        return page if page.startswith("/") else reverse(page, args=[self.study.pk, *ids])

    def get(self, page, /, *ids, **query):
        return self.client.get(self.url(page, *ids), query, follow=True)

    def read(self, page, /, *ids, **query):
        return words(self.get(page, *ids, **query))

    def token(self):
        """That of a page which has just been opened."""
        return re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.get("/").text)[1]

    def send(self, page, /, *ids, token=None, **data):
        data["csrfmiddlewaretoken"] = token or self.token()
        return self.client.post(self.url(page, *ids), data, follow=True)

    def api(self, method, path, **data):
        client = Client()
        client.force_login(self.user)
        url = f"/api/studies/{self.study.pk}/{path}"
        if method == "get":
            return client.get(url)
        return getattr(client, method)(url, data, content_type="application/json")


def words(response):
    """What the page says, without its markup."""
    assert response.status_code == 200, response.status_code
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())
