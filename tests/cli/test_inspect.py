import json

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
    picture = (tmp_path / f"{path.name}.png").read_bytes()
    assert picture.startswith(b"\x89PNG")
    assert len(picture) > 20_000
    assert ".png" in agent("inspect", path, "--plot", tmp_path / "a.dat", check=False).stderr
