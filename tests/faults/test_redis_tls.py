"""The broker's URL, against a real Redis server that speaks TLS."""

import shutil

import pytest
from celery import Celery
from kombu.exceptions import OperationalError

from studyapp.config import environment as read
from tests.faults.servers import RedisWithTLS

pytestmark = pytest.mark.skipif(not shutil.which("redis-server"), reason="needs Redis")


def connect(url):
    app = Celery(broker=read.broker(url), set_as_current=False)
    with app.connection_for_write() as connection:
        return connection.ensure_connection(max_retries=0).default_channel.client.ping()


def test_a_certificate_is_checked_unless_the_url_says_otherwise():
    with RedisWithTLS() as redis:
        with pytest.raises(OperationalError, match="certificate verify failed"):
            connect(redis.url)
        assert connect(f"{redis.url}?ssl_ca_certs={redis.authority}")
        assert connect(f"{redis.url}?ssl_cert_reqs=none")


def test_a_trusted_certificate_of_another_host_is_refused():
    with (
        RedisWithTLS("other.invalid") as redis,
        pytest.raises(OperationalError, match="mismatch"),
    ):
        connect(f"{redis.url}?ssl_ca_certs={redis.authority}")
