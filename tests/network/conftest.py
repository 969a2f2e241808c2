import subprocess
from types import SimpleNamespace

import pytest

from peers import Mosquitto, Subscriber
from support import program


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as mosquitto:
        yield mosquitto


@pytest.fixture
def subscriber(broker):
    with Subscriber(broker) as listening:
        yield listening


@pytest.fixture
def certificate(tmp_path):
    """Self-signed, for 127.0.0.1."""
    files = SimpleNamespace(cert=tmp_path / "cert.pem", key=tmp_path / "key.pem")
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
    words += f" -addext subjectAltName=IP:127.0.0.1 -keyout {files.key} -out {files.cert}"
    subprocess.run([program("openssl"), *words.split()], check=True, capture_output=True)
    return files
