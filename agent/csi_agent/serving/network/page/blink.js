// Makes one of our own boards blink, so that the user knows which is which.

import * as agent from "./agent.js";
import { html, pause, write } from "./dom.js";

const BLINK_MS = 10000;

export const canBlink = ({ state }) => Boolean(state) && !["away", "refused"].includes(state);

export function blinkButton(board) {
  const button = html("button", { ariaLabel: `Blink ${board}` }, "Blink");
  button.onclick = async () => {
    button.disabled = true;
    write(button, await agent.request({ op: "blink_board", board }).then(() => "Blinking", () => "No answer"));
    await pause(BLINK_MS);
    write(button, "Blink");
    button.disabled = false;
  };
  return button;
}
