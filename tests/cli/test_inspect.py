import json
import os

import numpy as np
from matplotlib.image import imread

from csi_agent.formats import Capture
from csi_agent.formats.plot import Traces
from csi_agent.formats.summary import Summary
from formats import kept
from support import agent, data


def test_json_says_what_a_capture_holds():
    path = data("captures/atheros/big_endian_no_marker_empty_records.dat")
    found = json.loads(agent("inspect", path, "--json").stdout)
    assert (found["format"], found["records"]) == ("atheros", 165)
    assert (found["shapes"], found["sum_abs2"]) == ({"56x2x2": 165}, 1196755970)
    assert found["skipped"] == {"frame without CSI": 46}
    assert (found["series"][0]["sender"], found["series"][0]["channel"]) == (
        "14:cc:20:94:d8:8a",
        11,
    )


def test_damaged_serial_lines_get_a_rate_and_a_hint():
    shown = agent("inspect", data("captures/esp32/tool_header_one_line_lost_bytes.csv")).stdout
    assert "0.3% of lines were damaged" in shown
    assert "baud" in shown


def test_no_csi_fails_with_the_reason():
    done = agent("inspect", data("captures/atheros/only_empty_records.dat"), "--json", check=False)
    assert done.returncode == 1
    assert "without CSI" in done.stderr
    assert json.loads(done.stdout)["records"] == 0


def test_the_named_chip_is_used():
    path = data("captures/nexmon/bcm4358_80mhz_2x2.pcap")
    right, wrong = (agent("inspect", path, "--json", "--chip", c).stdout for c in ("4358", "4339"))
    assert round(json.loads(right)["sum_abs2"]) == 2204 != round(json.loads(wrong)["sum_abs2"])


def test_plot_draws_a_picture_and_nothing_else(tmp_path):
    path = data("captures/nexmon/pi_80mhz_long_plus_header.pcap")
    agent("inspect", path, "--plot", cwd=tmp_path)
    (picture,) = tmp_path.iterdir()
    assert picture.name == f"{path.name}.png"
    assert np.mean(np.ptp(imread(picture)[..., :3], axis=-1) > 0.1) > 0.15  # Heat maps have colour.
    assert ".png" in agent("inspect", path, "--plot", tmp_path / "a.dat", check=False).stderr


def test_several_files_are_all_described_though_one_fails(tmp_path):
    paths = [
        data("reported/esp32_frozen_buffer.txt"),
        tmp_path / "absent",
        data("reported/esp32c6_ht20.txt"),
    ]
    done = agent("inspect", *paths, "--json", check=False)
    found = list(map(json.loads, done.stdout.splitlines()))
    assert [(one["records"], "error" in one) for one in found] == [(196, 0), (0, 1), (211, 0)]
    assert (done.returncode, "1 of the 3" in done.stderr) == (1, True)
    shown = agent("inspect", *paths[::2]).stdout
    assert "never change" in shown
    assert paths[2].name in shown


def test_amplitudes_are_said_to_be_so(tmp_path):
    (tmp_path / "log.csv").write_text(kept.text("amplitudes"))
    assert "amplitudes only" in agent("inspect", tmp_path / "log.csv").stdout


def test_the_word_after_plot_is_a_picture_or_a_capture_whatever_its_encoding(tmp_path):
    name = os.fsdecode(b"k\xfcche $1$.csv")
    (tmp_path / name).write_text(kept.text("amplitudes"))
    agent("inspect", "--plot", name, cwd=tmp_path)
    agent(
        "inspect", "--plot", "both.svg", name, data("reported/esp32c6_one_line.txt"), cwd=tmp_path
    )
    assert {path.name for path in tmp_path.iterdir()} == {name, f"{name}.png", "both.svg"}
    assert (tmp_path / "both.svg").read_text().count("<!-- movement -->") == 2


def test_the_pictures_movement_tells_a_walker_from_an_empty_room():
    def level_db(name):
        summary = Summary(Capture(data("rooms/pulse-bedroom") / name))
        for chunk in summary.capture.chunks():
            summary.add(chunk)
        return np.nanmedian(Traces(summary).variance_db()[0])

    assert level_db("1-walking-5.csi") > level_db("0-empty-1.csi") + 6
