"""`csi-agent init`, and the sample config that it fills in."""

import re
import stat

import pytest

from csi_agent import config
from csi_agent.cli import main
from support import ROOT


def init(file, *words):
    assert main(["init", str(file), *words]) == 0
    return config.load(file)


def test_each_new_config_has_a_name_of_its_own_and_opens_nothing(tmp_path):
    first, second = (init(tmp_path / name, "--source", "esp32") for name in "ab")
    assert len({first.room, second.room, "room"}) == 3
    assert first == config.load(room=first.room, sources=["esp32"])
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o600


def test_an_open_port_makes_a_home_and_named_boards_a_lone_room(tmp_path):
    rooms, port = ["--rooms", str(tmp_path / "rooms")], "udp:0.0.0.0:5005"
    assert init(tmp_path / "a", *rooms, "--source", port).rooms == tmp_path / "rooms"
    assert init(tmp_path / "b", *rooms, "--source", f"{port},from=192.0.2.7").rooms is None
    assert init(tmp_path / "d", *rooms, "--source", "boards").rooms == tmp_path / "rooms"
    assert init(tmp_path / "c", *rooms, "--source", "udp:5005", "--room", "Hall").rooms is None


def test_a_name_stays_text(tmp_path):
    name = 'Küche "1" \\1 # 🙂'
    assert init(tmp_path / "a", "--room", name).room == name


def test_the_forwarder_gets_a_secret(tmp_path):
    assert len(init(tmp_path / "a", "--source", "forwarder:7450").forwarder.secret) == 32


@pytest.mark.parametrize("words", [["--source", "esp23"], ["--room", "x" * 65]])
def test_a_mistake_writes_nothing(tmp_path, words):
    assert main(["init", str(tmp_path / "a"), *words]) == 1
    assert not list(tmp_path.iterdir())


def test_a_config_that_is_there_is_kept(tmp_path, capsys):
    (tmp_path / "a").write_text("mine")
    assert main(["init", str(tmp_path / "a")]) == 1
    assert "already there" in capsys.readouterr().err
    assert (tmp_path / "a").read_text() == "mine"


def test_every_example_in_the_sample_is_a_real_setting(tmp_path):
    text = re.sub(r"(?m)^# (\[|\w+ = )", r"\1", (ROOT / "systemd/config.toml").read_text())
    (tmp_path / "a").write_text(text.replace('""', f'"{"x" * 16}"'))
    settings = config.load(tmp_path / "a")
    assert settings.http.listen and settings.mqtt.url and settings.capacity
