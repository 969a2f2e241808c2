// Keeps a page connected while it is in view, and asks for the token when the agent wants one.

import * as agent from "./agent.js";
import { $, html, next, pause } from "./dom.js";
import { moment, span } from "./words.js";

const RETRY_MS = 1000;

let heardAt = Date.now();

export function heard() {
  heardAt = Date.now();
}

export function outage(who) {
  const since = `No answer from the ${who} since ${moment(heardAt / 1000)} (${span((Date.now() - heardAt) / 1000)}).`;
  const advice = "Check that its computer has power, that the csi-agent service is running there, and that this device is on its network.";
  return `${since} ${advice} This page keeps trying.`;
}

// `follow` returns when it wants to be run again, and throws when the agent is lost.
export async function stayConnected(follow, showAway) {
  for (;;) {
    if (document.hidden) {
      showAway("connecting");
      await next(document, "visibilitychange");
    }
    $("sign-out").hidden = !agent.hasToken();
    try {
      await follow();
    } catch (failure) {
      const locked = failure instanceof agent.NeedsToken;
      showAway(locked ? "locked" : "offline");
      await (locked ? signIn() : pause(RETRY_MS));
    }
  }
}

async function signIn() {
  const token = html("input", { type: "password", autocomplete: "current-password", pattern: "\\s*[!-~]+\\s*", required: true });
  const stay = html("input", { type: "checkbox", checked: agent.staysSignedIn() });
  const hint = agent.hasToken() ? "That token is not right." : "It is under [http] in the agent's config file.";
  const form = html(
    "form",
    { id: "login", className: "card", onsubmit: (event) => event.preventDefault() },
    html("h2", {}, "Who is in a room is private"),
    html("input", { autocomplete: "username", value: "csi-agent", hidden: true }), // for password managers
    html("label", {}, "Token", token),
    html("p", { className: "hint" }, hint),
    html("label", { className: "check" }, stay, "Stay signed in on this device"),
    html("button", { className: "primary" }, "Open"),
  );
  document.querySelector("dialog[open]")?.close();
  $("main").hidden = $("sign-out").hidden = true;
  $("main").before(form);
  token.focus();
  await next(form, "submit");
  agent.useToken(token.value, stay.checked);
  form.remove();
  $("main").hidden = false;
}

$("sign-out").onclick = () => {
  agent.forgetToken();
  location.reload();
};
// Signing in or out in another tab holds for this one too.
addEventListener("storage", ({ key }) => key === "token" && location.reload());
