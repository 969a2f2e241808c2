// A room's page: follows the stream of reports, and hands what comes to each card.

import * as agent from "./agent.js";
import * as controls from "./controls.js";
import { $ } from "./dom.js";
import * as now from "./now.js";
import * as session from "./session.js";
import * as signal from "./signal.js";
import * as summary from "./summary.js";
import * as teach from "./teach.js";
import * as trend from "./trend.js";
import * as use from "./use.js";
import * as waterfall from "./waterfall.js";
import * as where from "./where.js";

const REOPEN = "reopen";

let controller = new AbortController();

function show(report) {
  for (const card of [now, controls, where, teach, signal]) card.show(report);
  if (report.away) return use.expire();
  use.show(report.room, report.time);
  summary.know(report.time, report.room);
}

// With no stream there is no answer: the last count must not stay up.
function showAway(state) {
  const reason = state === "offline" ? session.outage("agent") : null;
  if (state === "offline") trend.add(null);
  show({ state, reason, count: null, receivers: {}, sources: [], losses: {}, away: true });
}

async function follow() {
  controller = new AbortController();
  agent.recentCounts().then(trend.recall).catch(() => {}); // The stream tells of any fault.
  try {
    for await (const [name, data] of agent.events(signal.chosen, controller)) {
      session.heard();
      if (name === "waterfall") {
        waterfall.add(data);
      } else {
        trend.add(data.count);
        show(data);
      }
    }
    throw new Error("The stream has ended.");
  } catch (failure) {
    if (failure instanceof agent.NoSuchRoom) location.replace("./");
    if (controller.signal.reason !== REOPEN) throw failure;
  } finally {
    controller.abort();
  }
}

$("all-rooms").hidden = agent.room === null;
document.addEventListener("visibilitychange", () => controller.abort(REOPEN));
signal.onChoice(() => {
  waterfall.clear();
  controller.abort(REOPEN);
});
session.stayConnected(follow, showAway);
