import os
import subprocess
from pathlib import Path

from support import ROOT, program

NATIVE = ROOT / "agent/csi_agent/native"


def test_mangled_messages_under_the_sanitisers(tmp_path):
    files = [Path(__file__).with_name("fuzz_drain.c"), NATIVE / "decoding/drain.c"]
    checks = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    fuzzer = tmp_path / "fuzzer"
    subprocess.run([program("gcc"), *checks, f"-I{NATIVE}", *files, "-o", fuzzer], check=True)
    subprocess.run([fuzzer, os.environ.get("FUZZ_INPUTS", "20000")], check=True, timeout=900)
