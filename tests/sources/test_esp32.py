import fcntl
import struct
import termios
import threading

import pytest

import csi_agent
from csi_agent.input.sources import esp32
from daemons import until
from standins.board import plugged
from standins.listener import listening
from support import data


def plug_in_late(listener, port):
    """The source empties a port as it opens it, so wait for that."""
    listener.until_problem("plug")
    return plugged(port)


def say(listener, console, text):
    until(lambda: listener.source.problem is None)
    console.write(text)
    console.flush()


@pytest.mark.parametrize(
    "name", ["espcsi_raw_console_log.txt", "tool_header_one_line_lost_bytes.csv"]
)
def test_a_real_console_arrives_as_its_file_reads_despite_a_stall(tmp_path, name):
    path, port = data(f"captures/esp32/{name}"), tmp_path / "ttyUSB0"
    resumed = threading.Event()
    with listening(f"esp32:{port},baud=2000000") as listener, plug_in_late(listener, port) as board:
        listener.on_delivery = resumed.wait
        threading.Timer(0.8, resumed.set).start()
        say(listener, board, path.read_bytes() + b"\n")
        listener.assert_heard(csi_agent.read(path))
        assert termios.tcgetattr(board)[4] == termios.B2000000


def test_the_board_may_be_unplugged_in_mid_line_and_return_at_another_port(tmp_path, monkeypatch):
    monkeypatch.setattr(esp32, "DEVICES", tmp_path)
    lines = data("captures/esp32/tool_no_header.csv").read_bytes().splitlines(keepends=True)
    with listening("esp32") as listener:
        for plugs, port in enumerate(["ttyUSB0", "ttyACM1"], 1):
            with plug_in_late(listener, tmp_path / port) as board:
                say(listener, board, b"".join(lines[:5]) + lines[5][:100])
                listener.until_packets(5 * plugs)


def test_it_does_not_guess_among_ports_nor_share_one(tmp_path, monkeypatch):
    monkeypatch.setattr(esp32, "DEVICES", tmp_path)
    port = tmp_path / "ttyUSB0"
    with listening(f"esp32:{port}") as first, plug_in_late(first, port):
        until(lambda: first.source.problem is None)
        with plugged(tmp_path / "ttyUSB1"), listening("esp32") as unnamed:
            unnamed.until_problem("several ports")
        with listening(f"esp32:{port}") as second:
            second.until_problem("another program")


def test_the_board_is_let_out_of_reset_without_being_reset(tmp_path, monkeypatch):
    """A pseudo-terminal has no modem lines, so they are played here, as the board wires them."""
    modem, states, ioctl = [termios.TIOCM_DTR | termios.TIOCM_RTS], [], fcntl.ioctl

    def with_modem_lines(file, request, *bits):
        if request not in (termios.TIOCMBIS, termios.TIOCMBIC):
            return ioctl(file, request, *bits)
        (lines,) = struct.unpack("I", *bits)
        modem[0] = modem[0] | lines if request == termios.TIOCMBIS else modem[0] & ~lines
        states.append(modem[0])
        return 0

    monkeypatch.setattr(fcntl, "ioctl", with_modem_lines)
    port = tmp_path / "ttyUSB0"
    with listening(f"esp32:{port}") as listener, plug_in_late(listener, port):
        until(lambda: listener.source.problem is None)
    assert states[-1] == 0 and termios.TIOCM_RTS not in states
