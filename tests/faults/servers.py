"""Real servers on loopback, each in a scratch folder, started and ended by their process ids."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import trustme

from tests.faults.waiting import until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


def postgres_folder():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in found if path), None)


def installed():
    return bool(postgres_folder() and shutil.which("redis-server"))


class Server:
    """`with` starts it. It can be killed and started again, on the same port and folder."""

    stop_signal = signal.SIGTERM
    options = {}
    parent = None  # of its folder

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="segpanel-server-", dir=self.parent))
        self.port = free_port()
        self.process = None
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def ready(self):
        return listening(self.port)

    def start(self):
        with (self.folder / "log").open("a") as log:
            command = list(map(str, self.command()))
            self.process = subprocess.Popen(
                command, cwd=self.folder, stdout=log, stderr=log, **self.options
            )
        until(lambda: self.process.poll() is not None or self.ready(), type(self).__name__)
        if self.process.poll() is not None:
            raise RuntimeError(f"{type(self).__name__} did not start:\n{self.log}")

    def stop(self, how=None):
        self.process.send_signal(how or self.stop_signal)
        try:
            self.process.wait(60)
        finally:
            self.process.kill()

    @property
    def log(self):
        return (self.folder / "log").read_text()


class PostgreSQL(Server):
    stop_signal = signal.SIGINT
    # It refuses to run as root.
    options = {"user": "postgres"} if os.geteuid() == 0 else {}

    def __init__(self, *settings, parent=None):
        self.parent = parent
        self.settings = [f"--{setting}" for setting in settings]

    def prepare(self):
        if postgres_folder() is None:
            sys.exit("PostgreSQL is not installed. On Debian: apt-get install postgresql")
        if self.options:
            shutil.chown(self.folder, "postgres")
        initdb = [postgres_folder() / "initdb", "-U", "segpanel", "-E", "UTF8", "-N", "data"]
        subprocess.run(initdb, cwd=self.folder, check=True, capture_output=True, **self.options)

    def command(self):
        where = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        return [postgres_folder() / "postgres", "-D", "data", *where, *self.settings]

    def ready(self):
        probe = [
            postgres_folder() / "pg_isready",
            "-qU",
            "segpanel",
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
        ]
        return subprocess.run(probe).returncode == 0

    def new_database(self, name="segpanel"):
        import psycopg

        url = f"postgresql://segpanel@127.0.0.1:{self.port}"
        with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{url}/{name}"


class Redis(Server):
    def prepare(self):
        if not shutil.which("redis-server"):
            sys.exit("Redis is not installed. On Debian: apt-get install redis-server")
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        # Nothing is saved, so a restart loses every message.
        return ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", ""]


class RedisWithTLS(Redis):
    """Its certificate is for the host `name`, from an authority of its own."""

    def __init__(self, name="127.0.0.1"):
        self.name = name

    def prepare(self):
        super().prepare()
        self.url = self.url.replace("redis:", "rediss:")
        self.authority = self.folder / "authority.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.authority)
        issued = authority.issue_cert(self.name)
        issued.private_key_and_cert_chain_pem.write_to_path(self.folder / "key.pem")

    def command(self):
        keys = ["--tls-cert-file", "key.pem", "--tls-key-file", "key.pem"]
        tls = ["--port", 0, "--tls-port", self.port, "--tls-auth-clients", "no"]
        return [*super().command(), *tls, *keys]


class S3(Server):
    def command(self):
        return [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", self.port]

    def new_bucket(self, name="segpanel"):
        import boto3

        key = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        endpoint = {"endpoint_url": f"http://127.0.0.1:{self.port}", "region_name": "us-east-1"}
        boto3.client("s3", **key, **endpoint).create_bucket(Bucket=name)
        return f"s3+http://test:test@127.0.0.1:{self.port}/{name}/site"


SEGPANEL = [sys.executable, "-m", "studyapp"]


def site_env(folder, **settings):
    return os.environ | {
        f"SEGPANEL_{k}": str(v) for k, v in {"DATA_DIR": folder, **settings}.items()
    }


def segpanel(env, *arguments):
    command = [*SEGPANEL, *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True)


class Site(Server):
    """`segpanel serve`, on the site that the environment names."""

    def __init__(self, *arguments, env=None):
        self.arguments = arguments
        self.options = {"env": env}

    def command(self):
        return [*SEGPANEL, "serve", "--port", self.port, *self.arguments]

    def ready(self):
        return listening(self.port) and "is running" in self.log


class Worker(Site):
    def command(self):
        return [*SEGPANEL, "worker", *self.arguments]

    def ready(self):
        return bool(self.children())

    def children(self):
        """Process ids, by the name under which each holds its jobs."""
        found = {}
        for tasks in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            with suppress(OSError):
                for pid in tasks.read_text().split():
                    words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
                    if "studyapp.jobs.child" in words:
                        found[words[-2]] = int(pid)
        return found
