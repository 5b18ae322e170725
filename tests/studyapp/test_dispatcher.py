import socket
import threading
from http.client import HTTPConnection

import pytest
from django.urls import reverse
from waitress.server import create_server

from studyapp.server.dispatcher import PriorityDispatcher


@pytest.fixture
def port():
    """A server on which every GET hangs until the test is over."""
    over = threading.Event()

    def application(environ, start_response):
        if environ["REQUEST_METHOD"] == "GET":
            over.wait(30)
        start_response("200 OK", [])
        return [b""]

    server = create_server(application, host="127.0.0.1", port=0, threads=2)
    server.task_dispatcher = PriorityDispatcher(server.task_dispatcher, 2)
    loop = threading.Thread(target=server.run, daemon=True)
    loop.start()
    yield int(server.effective_port)
    over.set()
    server.task_dispatcher.shutdown()
    server.trigger.pull_trigger(lambda: server.asyncore.close_all(server._map))
    loop.join(10)


def send(port, method, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    connection.request(method, path)
    return connection


@pytest.mark.parametrize("route", ["api-opening", "api-slices"])
def test_images_that_hang_hold_up_neither_a_save_nor_a_page(port, route):
    hanging = [send(port, "GET", reverse(route, args=["a"])) for _ in range(6)]
    for path in (reverse("api-submissions", args=["a"]), reverse("home")):
        assert send(port, "POST", path).getresponse().status == 200
    for connection in hanging:
        connection.close()


def test_pages_that_hang_do_not_hold_up_a_save(port):
    hanging = [send(port, "GET", reverse("home")) for _ in range(6)]
    assert send(port, "POST", reverse("api-submissions", args=["a"])).getresponse().status == 200
    for connection in hanging:
        connection.close()


def test_a_malformed_request_is_still_answered(port):
    with socket.create_connection(("127.0.0.1", port), timeout=10) as connection:
        connection.sendall(b"nonsense\r\n\r\n")
        assert b" 400 " in connection.recv(100)
