// Keeps one stream open while the page is in view, and hands what comes to each card.

import * as agent from "./agent.js";
import { $, write } from "./dom.js";
import * as now from "./now.js";
import * as signal from "./signal.js";
import * as teach from "./teach.js";
import * as trend from "./trend.js";
import * as waterfall from "./waterfall.js";
import * as where from "./where.js";

const RETRY_MS = 1500;
const REOPEN = "reopen";

let controller = new AbortController();

const next = (target, event) => new Promise((go) => target.addEventListener(event, go, { once: true }));

function show(report) {
  for (const card of [now, where, teach, signal]) card.show(report);
}

// With no stream there is no answer: the last count must not stay up.
function showNothing(state, reason) {
  show({ state, reason, count: null, receivers: {}, sources: [], losses: {}, away: true });
}

async function follow() {
  controller = new AbortController();
  // A stream opens with the latest report, which is in the history already.
  trend.reset((await agent.pastCounts()).slice(0, -1));
  for await (const [name, data] of agent.events(signal.chosen, controller)) {
    if (name === "waterfall") {
      waterfall.add(data);
    } else {
      trend.add(data.count);
      show(data);
    }
  }
}

async function logIn() {
  showNothing("locked", "");
  const hint = agent.hasToken() ? "That token is not right." : "It is under [http] in the agent's config file.";
  write($("login-hint"), hint);
  [$("login").hidden, $("main").hidden] = [false, true];
  $("token").select();
  await next($("login"), "submit");
  agent.useToken($("token").value);
  [$("login").hidden, $("main").hidden] = [true, false];
}

$("login").addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("visibilitychange", () => controller.abort(REOPEN));
signal.onChoice(() => {
  waterfall.clear();
  controller.abort(REOPEN);
});

for (;;) {
  if (document.hidden) {
    showNothing("connecting", "");
    await next(document, "visibilitychange");
  }
  const failure = await follow().catch((error) => error);
  if (failure instanceof agent.NeedsToken) {
    await logIn();
  } else if (controller.signal.reason !== REOPEN) {
    controller.abort();
    showNothing("offline", "The agent does not answer. This page keeps trying.");
    await new Promise((go) => setTimeout(go, RETRY_MS));
  }
}
