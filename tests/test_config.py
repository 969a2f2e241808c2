from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csi_agent import config
from csi_agent.errors import UserError
from support import ROOT

FIXTURE = ROOT / "tests/fixtures/config-v1.toml"
TEXT = FIXTURE.read_text(encoding="utf-8")


def load(folder, content, **flags):
    path = folder / "config.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return config.load(path, **flags)


def keys(section):
    return [each.name for each in fields(section)]


SECTIONS = {name: value for name, value in vars(config.Config()).items() if is_dataclass(value)}


def test_version_1_opens():
    settings = config.load(FIXTURE)
    assert settings.room == "Café"
    assert settings.sources == ("intel5300", "sim:people=2")
    assert settings.site == FIXTURE.parent / "site"
    assert settings.radio.words() == {
        "interface": "wlan0",
        "mode": "monitor",
        "channel": "64",
        "reload_driver": "yes",
    }


def test_flags_override_the_file_and_start_from_the_working_folder():
    settings = config.load(FIXTURE, sources=["sim"], site="here", room=None, radio={"channel": 1})
    assert (settings.sources, settings.site, settings.room) == (("sim",), Path("here"), "Café")
    assert (settings.radio.channel, settings.radio.interface) == (1, "wlan0")


def test_nothing_listens_on_the_network_by_default():
    settings = config.load()
    assert not (settings.http.listen or settings.mqtt.url or settings.sources)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", " \t\n\n  ").replace(" = ", "=").rstrip(),
    ],
    ids=["windows", "old-mac", "untidy"],
)
def test_as_people_save_it(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, TEXT)


def test_one_source_needs_no_brackets(tmp_path):
    assert load(tmp_path, 'sources = "esp32"').sources == ("esp32",)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('source = "sim"', "unknown key 'source'; did you mean 'sources'?"),
        ('Room = "a"', "did you mean 'room'?"),
        ("[raido]", "did you mean 'radio'?"),
        ("channel = 6", "did you mean 'channel' under [radio]?"),
        ('[radio]\nroom = "a"', "did you mean 'room' above the first [section]?"),
        ("[radio]\nzzz = 1", "unknown key 'radio.zzz'; expected one of interface, mode"),
        ("[radio]\nchannel = 300", "radio.channel is 300; expected 1 to 233"),
        ('[radio]\nchannel = "6"', "expected a whole number"),
        ("[radio]\nchannel = true", "expected a whole number"),
        ('[radio]\nmode = "ap"', "expected one of 'keep', 'monitor'"),
        ('radio = "ath9k"', "write [radio]"),
        ('room = ""', "not empty"),
        ('site = "a\\u0000b"', "control characters"),
        ("sources = [1]", "sources is 1; expected text"),
        ("\nroom = Kitchen", "line 2"),
        ("room = “Kitchen”", 'straight "quotes"'),
        ('room = "a"\nroom = "b"', "line 2"),
        ("version = 2\nnovelty = 1", "upgrade csi-agent"),
        ('version = "1"', "write `version = 1`"),
        (TEXT.encode("utf-16"), "save it again as UTF-8"),
        (TEXT.encode("cp1252"), "save it again as UTF-8"),
        ("#" * (2 << 20), "over 1 MB"),
        ("a = " + "[" * 20_000, "expected TOML"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_a_mistake_is_named(tmp_path, content, complaint):
    with pytest.raises(UserError) as refusal:
        load(tmp_path, content)
    assert str(refusal.value).startswith(f"{tmp_path}/config.toml: ")
    assert complaint in str(refusal.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"absent\.toml: cannot read it"):
        config.load(tmp_path / "absent.toml")


@pytest.mark.parametrize(
    "content",
    [
        '[forwarder]\nsecret = "hunter2"',
        '[forwarder]\nsecret = ["hunter2"]',
        "[forwarder]\nsecret = hunter2",
        '[forwarder]\nsecrets = "hunter2"',
        '[[room]]\nsecret = "hunter2"',
        'mqtt = "mqtt://me:hunter2@broker"',
    ],
)
def test_no_message_shows_a_secret(tmp_path, content):
    with pytest.raises(UserError) as refusal:
        load(tmp_path, content)
    assert "hunter2" not in str(refusal.value)


def test_no_repr_shows_a_secret():
    assert "horse" not in repr(config.load(FIXTURE, mqtt={"url": "mqtt://me:horse@broker"}))


def test_every_key_is_documented():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    names = [key for key in keys(config.Config) if key not in SECTIONS]
    names += [key for section in SECTIONS.values() for key in keys(section)]
    assert [name for name in names if f"`{name}`" not in manual] == []


WORDS = [
    *keys(config.Config),
    *(f"{name}.{key}" for name, section in SECTIONS.items() for key in keys(section)),
]
VALUES = [
    "1",
    "-1",
    "1e999",
    "nan",
    "true",
    '"x"',
    '"~nobody-here/x"',
    "[]",
    "[[1]]",
    "{}",
    "2027-01-01",
]


@given(st.dictionaries(st.sampled_from(WORDS), st.sampled_from(VALUES), max_size=3))
def test_any_value_of_any_key_is_taken_or_refused(tmp_path_factory, table):
    text = "\n".join(f"{key} = {value}" for key, value in table.items())
    try:
        assert isinstance(load(tmp_path_factory.getbasetemp(), text), config.Config)
    except UserError as refusal:
        assert "config.toml" in str(refusal)
