"""The set-up scripts on Debian's kernel in qemu, with mac80211_hwsim's radios: `make test-kernel`.

ip, iw, rfkill, NetworkManager and wpa_supplicant are real. What belongs to a vendor is a stand-in:
the driver's name and loading, and Nexmon's tools. The guest has no network but its own radios.
"""

import select
import shutil
import subprocess
import time

import pytest

from support import ROOT, program
from system.roots import cached, debian, run

pytestmark = pytest.mark.slow

PACKAGES = """linux-image-amd64 base-passwd coreutils dash dbus grep hostapd iproute2 iw kmod mawk
    mount network-manager python3 sed systemd udev util-linux wpasupplicant""".split()  # noqa: SIM905
MODULES = ["virtio_ring", "virtio", "rfkill", "libarc4", "cfg80211", "mac80211", "mac80211_hwsim"]
LEFT_OUT = ["boot", "usr/lib/modules", "usr/share/doc", "usr/share/locale", "usr/share/man"]
STANDINS = {
    "readlink": 'case $1 in */driver) echo "/$DRIVER" ;; *) exec /usr/bin/readlink "$@" ;; esac',
    "modprobe": "",
    "makecsiparams": "printf %048d 0",
    "nexutil": 'echo "$@" >>/nexutil.log',
    "iw": 'case ${STOCK:-}$4 in yesadd) exit 161 ;; esac; exec /usr/sbin/iw "$@"',
}
INTEL = "DRIVER=iwlwifi /hooks/radio {} intel5300"
PI = "DRIVER=brcmfmac /hooks/radio {} nexmon"
SOFT_BLOCK = "/sys/class/net/wlan0/phy80211/rfkill*/soft"
PATIENCE_S = 360  # every instruction is emulated


def archive(folder, file):
    run("sh", "-c", f'find . | {program("cpio")} -o -H newc --quiet >>"$0"', file, cwd=folder)


def kernel_and_root(folder):
    unpacked, root = debian("amd64", PACKAGES), folder / "root"
    shutil.copy(next(unpacked.glob("boot/vmlinuz-*")), folder / "vmlinuz")
    run("cp", "-al", unpacked, root)
    for name in ("modules", "proc", "sys", "dev", "run", "tmp"):
        (root / name).mkdir(exist_ok=True)
    for module in MODULES:
        shutil.copy(next(root.glob(f"usr/lib/modules/*/kernel/**/{module}.ko*")), root / "modules")
    run("rm", "-rf", *LEFT_OUT, cwd=root)
    archive(root, folder / "root.cpio")
    shutil.rmtree(root)


class Guest:
    def __init__(self, qemu):
        self._qemu = qemu
        self._answer()

    def __call__(self, command):
        status, output = self.attempt(command)
        assert status == 0, f"{command}\n{output}"
        return output

    def attempt(self, command):
        self._qemu.stdin.write(f"{command}\n".encode())
        return self._answer()

    def until(self, command):
        deadline = time.monotonic() + PATIENCE_S / 2
        while (answer := self.attempt(command))[0]:
            assert time.monotonic() < deadline, f"{command}\n{answer[1]}"
            time.sleep(1)

    def _answer(self):
        lines = []
        while not (lines and lines[-1].startswith("@@ ")):
            assert select.select([self._qemu.stdout], [], [], PATIENCE_S)[0], lines
            lines.append(self._qemu.stdout.readline().decode())
            assert lines[-1], "the guest has stopped; see its console.log"
        return int(lines[-1][3:]), "".join(lines[:-1]).strip()


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    system = cached("kernel", (PACKAGES, MODULES, LEFT_OUT), kernel_and_root)
    folder = tmp_path_factory.mktemp("guest")
    ours = folder / "ours"
    shutil.copytree(ROOT / "firmware_hooks", ours / "hooks")
    shutil.copy(ROOT / "tests/firmware_hooks/guest.sh", ours / "init")
    (ours / "modules.order").write_text(" ".join(MODULES))
    (ours / "standins").mkdir()
    for name, script in STANDINS.items():
        (ours / "standins" / name).write_text(f"#!/bin/sh\n{script}\n")
        (ours / "standins" / name).chmod(0o755)
    initrd = shutil.copy(system / "root.cpio", folder)
    archive(ours, initrd)  # The kernel unpacks one archive after the other.
    command = [program("qemu-system-x86_64"), "-nodefaults", "-display", "none", "-no-reboot"]
    command += ["-m", "1536", "-kernel", system / "vmlinuz", "-initrd", initrd]
    command += ["-append", "console=ttyS0 quiet panic=-1 net.ifnames=0 mitigations=off"]
    command += ["-serial", f"file:{folder}/console.log", "-serial", "stdio"]
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as qemu:
        try:
            yield Guest(qemu)
        finally:
            qemu.kill()
            (folder / "root.cpio").unlink()


def joined(guest):
    guest.until("iw dev wlan0 link | grep Connected && ip route | grep 'via 192.0.2.1'")


@pytest.fixture(scope="module", params=["NetworkManager", "wpa_supplicant"])
def manager(request, guest):
    """The guest's first radio, as a client of its second."""
    if request.param == "NetworkManager":
        guest("wpa_supplicant -B -u -O /run/wpa_supplicant -P /run/wpa.pid")
        guest("NetworkManager -p /run/nm.pid")
        guest.until("nmcli general")
        guest("nmcli connection add type wifi ssid test ip4 192.0.2.2/24 gw4 192.0.2.1")
        yield request.param
        guest("nmcli device set wlan0 managed no")
        guest("kill $(cat /run/nm.pid) $(cat /run/wpa.pid)")
        guest.until("! nmcli general && [ ! -e /run/wpa.pid ]")
    else:
        guest(r"""printf 'network={\nssid="test"\nkey_mgmt=NONE\n}\n' >/wpa.conf""")
        guest("wpa_supplicant -B -i wlan0 -c /wpa.conf -O /run/wpa_supplicant -P /run/wpa.pid")
        guest("ip address flush dev wlan0 && ip address add 192.0.2.2/24 dev wlan0")
        yield request.param
        guest("kill $(cat /run/wpa.pid)")
        guest.until("[ ! -e /run/wpa.pid ]")


@pytest.fixture
def client(guest, manager):
    if manager == "wpa_supplicant":  # as a DHCP client would
        guest.until("ip route replace default via 192.0.2.1")
    else:  # It scans ever more rarely for an access point that was away.
        guest.until("nmcli -g STATE general | grep ^connected || nmcli device connect wlan0")
    joined(guest)
    yield guest
    guest("/hooks/radio down")


def set_up(guest, radio, more=""):
    guest(f"{more} {radio.format('up')} mode=monitor channel=6")
    guest("sleep 3")  # Whatever managed the interface has time to interfere.
    assert "Connected" not in guest("iw dev wlan0 link")
    assert ",UP" in guest("ip link show wlan0")


def hears_beacons(guest, interface):
    counter = f"cat /sys/class/net/{interface}/statistics/rx_packets"
    guest.until(f"[ $({counter}) -gt {int(guest(counter)) + 10} ]")


def put_back(guest):
    assert "could not" not in guest("/hooks/radio down")
    assert "type managed" in guest("iw dev wlan0 info")
    guest.until("timeout 15 iw dev wlan0 scan freq 2437 | grep 'SSID: test'")
    guest.until("iw dev wlan0 link | grep Connected")


def test_a_monitor_listens_and_then_joins_its_network_again(client):
    set_up(client, INTEL)
    assert "type monitor" in (info := client("iw dev wlan0 info")) and "channel 6 " in info
    hears_beacons(client, "wlan0")
    put_back(client)


def test_a_pi_with_nexmons_driver_gets_a_second_interface(client):
    set_up(client, PI)
    assert "type monitor" in client("iw dev mon0 info")
    put_back(client)
    assert "mon0" not in client("ip link")


def test_a_pi_with_the_stock_driver_and_strict_filters(client):
    filters = "cd /proc/sys/net/ipv4/conf && grep . */rp_filter"
    client("echo 1 >/proc/sys/net/ipv4/conf/all/rp_filter && : >/nexutil.log")
    before = client(filters)
    set_up(client, PI, "STOCK=yes")
    assert client("tail -n 1 /nexutil.log") == "-Iwlan0 -m1"
    wanted = {"all/rp_filter:0", "wlan0/rp_filter:0", "lo/rp_filter:1", "default/rp_filter:1"}
    assert wanted <= set(client(filters).split())
    put_back(client)
    assert client(filters) == before


@pytest.mark.parametrize("radio", [INTEL, PI], ids=["intel", "pi"])
def test_a_radio_that_rfkill_blocks(client, manager, radio):
    by_manager = manager == "NetworkManager"  # as Pi OS leaves it until a country is set
    client("nmcli radio wifi off" if by_manager else f"echo 1 | tee {SOFT_BLOCK}")
    client.until(f"[ $(cat {SOFT_BLOCK}) = 1 ]")
    try:
        assert "RF-kill" in client.attempt("ip link set wlan0 up")[1]
        set_up(client, radio, "STOCK=yes")
        assert "could not" not in client("/hooks/radio down")
        assert client(f"cat {SOFT_BLOCK}") == "1"
    finally:
        client("nmcli radio wifi on" if by_manager else f"echo 0 | tee {SOFT_BLOCK}")
        if by_manager:  # It has switched every radio, the access point's too.
            client("kill $(cat /run/hostapd.pid)")
            client.until("[ ! -e /run/hostapd.pid ]")
            client.until("ip netns exec air hostapd -B -P /run/hostapd.pid /hostapd.conf")


def test_traffic_makes_the_access_point_answer_by_air(client):
    replies = "ip netns exec air nstat -asz IcmpOutEchoReps | awk '/Icmp/ { print $2 }'"
    before = int(client(replies))
    client(f"{INTEL.format('traffic')} ping=gateway >/traffic.log 2>&1 & echo $! >/traffic.pid")
    client.until(f"cat /traffic.log; [ $({replies}) -gt {before + 100} ]")
    client("kill $(cat /traffic.pid)")
    assert "pings.py 192.0.2.1 50 wlan0" in client("cat /traffic.log")
