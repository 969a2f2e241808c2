"""`csi-agent boards`: list the boards that the daemon hears, and put them into rooms."""

import argparse
import json
from typing import Any

from csi_agent.cli.rooms import add_action, add_listing_arguments, print_table
from csi_agent.cli.status import printable
from csi_agent.client import Client


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Name a board as it is listed, or by its address."
    parser.add_argument("--room", metavar="NAME", help="list only this room's")
    actions = add_listing_arguments(parser)
    add_action(actions, "assign", "put a board into a room", "board", "room")
    add_action(actions, "replace", "give a new board an old one's place and lessons", "old", "new")
    add_action(actions, "remove", "take a board out of its room", "board")
    add_action(actions, "blink", "make one of our own boards blink, and say so in its log", "board")
    add_action(actions, "find", "look for one of our own boards that mDNS misses", "address")


def run(args: argparse.Namespace) -> None:
    with Client(args.socket) as client:
        if args.action == "assign":
            client.request("assign_board", board=args.board, room=args.room)
            words = f"{args.board} is now in {args.room}."
        elif args.action == "replace":
            client.request("replace_board", old=args.old, new=args.new)
            words = (
                f"{args.new} has taken the place and the lessons of {args.old}. "
                "If it does not hear the room alike, `csi-agent status` will say so."
            )
        elif args.action == "remove":
            client.request("remove_board", board=args.board)
            words = f"{args.board} is in no room now. The other boards keep their lessons."
        elif args.action == "blink":
            client.request("blink_board", board=args.board)
            words = f"{args.board} blinks for ten seconds, and says so in its log."
        elif args.action == "find":
            client.request("find_board", address=args.address)
            words = f"If a board answers at {args.address}, `csi-agent boards` lists it shortly."
        else:
            room = args.room and client.request("status", room=args.room)["room"]
            boards = [each for each in client.request("boards") if room in (None, each["room"])]
            return _list(boards, args.json)
    return print(printable(words))


def _list(boards: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print(json.dumps(boards))
    elif boards:
        rows = [
            (each["name"], each["address"] or "-", f"{each['rate_hz']:.0f}", each["room"] or "-")
            for each in boards
        ]
        print_table([("board", "address", "packets/s", "room"), *rows])
        for each in boards:
            if each["why"] and (each["room"] or each["state"] == "refused"):
                print(printable(f"{each['name']} measures nothing: {each['why']}."))
    else:
        print(
            "No board has been heard. Check that they are on this network. Ours need the source "
            "`boards`, and others must send to this host's address and port."
        )
