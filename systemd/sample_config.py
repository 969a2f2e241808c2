"""Prints the sample config with the source that `make install SOURCE=...` names."""

import json
import secrets
import sys
from pathlib import Path

from csi_agent.errors import UserError
from csi_agent.sources import Spec, open_source


def sample(source: str) -> str:
    text = Path(__file__).with_name("config.toml").read_text()
    settings = {}
    if Spec.parse(source).kind == "forwarder":
        settings["secret"] = secret = secrets.token_hex(16)
        text = text.replace('# [forwarder]\n# secret = ""', f'[forwarder]\nsecret = "{secret}"')
    open_source(source, **settings)  # A config is never overwritten, so a typo must not get in.
    return text.replace('["intel5300"]', json.dumps([source], ensure_ascii=False))


if __name__ == "__main__":
    try:
        print(sample(sys.argv[1]), end="")
    except UserError as error:
        sys.exit(f"csi-agent: {error}")
