"""Firefox and WebKit as Debian packages them, which Playwright cannot drive.

Both take the W3C's WebDriver commands: WebKit over HTTP, and Firefox over its own Marionette.
"""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import requests

TIMEOUT_SECONDS = 120
ENTER = "\ue007"
ROUTES = {
    "Navigate": "url",
    "Refresh": "refresh",
    "ExecuteScript": "execute/sync",
    "PerformActions": "actions",
}


def eventually(attempt, what):
    """The first true result."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := attempt()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}"
        time.sleep(0.1)
    return result


class Page:
    """Keys and clicks are the browser's own, not events made by a script."""

    def __init__(self, command):
        self.command = command

    def goto(self, url):
        self.command("Navigate", {"url": url})

    def reload(self):
        self.command("Refresh", {})

    def run(self, script, *args):
        return self.command("ExecuteScript", {"script": script, "args": args})

    def wait_for(self, selector, text=""):
        """The middle of a visible element that holds the text, once there is one."""
        script = """const [selector, text] = arguments;
            const found = [...document.querySelectorAll(selector)].find(
                (each) => each.getClientRects().length && each.textContent.includes(text));
            const box = found?.getBoundingClientRect();
            return box ? [box.x + box.width / 2, box.y + box.height / 2] : null;"""
        return eventually(lambda: self.run(script, selector, text), f"{selector} {text}")

    def click(self, selector, text=""):
        x, y = map(int, self.wait_for(selector, text))
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", "x": x, "y": y}, *presses])

    def type(self, keys):
        kinds = ("keyDown", "keyUp")
        self._perform("key", [{"type": kind, "value": key} for key in keys for kind in kinds])

    def _perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.command("PerformActions", {"actions": [source]})


@contextmanager
def firefox(program, folder):
    port = _free_port()
    # With no name lookups, Firefox reaches nothing but the test's server.
    settings = {"marionette.port": port, "network.dns.disabled": True}
    lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in settings.items()]
    (folder / "user.js").write_text("".join(lines))
    arguments = ["--headless", "--marionette", "--no-remote", "--profile", folder]
    with _running([program, *arguments], folder), _connect(port) as connection:
        stream = connection.makefile("rb")

        def receive():
            length = b"".join(iter(lambda: stream.read(1) or b":", b":"))
            return json.loads(stream.read(int(length)))

        def command(name, parameters):
            message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
            connection.sendall(b"%d:%s" % (len(message), message))
            _, _, error, result = receive()
            assert error is None, error
            return result.get("value")

        receive()  # The greeting.
        command("NewSession", {})
        yield Page(command)


@contextmanager
def webkit(program, folder):
    port = _free_port()
    with _running(["xvfb-run", "--auto-servernum", program, f"--port={port}"], folder):
        _connect(port).close()

        def post(path, parameters):
            url = f"http://127.0.0.1:{port}/{path}"
            response = requests.post(url, json=parameters, timeout=TIMEOUT_SECONDS)
            assert response.ok, response.text
            return response.json()["value"]

        session = "session/" + post("session", {"capabilities": {}})["sessionId"]
        yield Page(lambda name, parameters: post(f"{session}/{ROUTES[name]}", parameters))


@contextmanager
def _running(arguments, home):
    environment = {**os.environ, "HOME": str(home), "TMPDIR": str(home)}
    with subprocess.Popen(arguments, env=environment, start_new_session=True) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGTERM)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def _connect(port):
    def attempt():
        with suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port), TIMEOUT_SECONDS)

    return eventually(attempt, "the browser to start")
