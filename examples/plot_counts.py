"""Teach a site from two recordings, count the people in a third, and plot it.

python plot_counts.py EMPTY CROWD PEOPLE_IN_CROWD LATER
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import csi_agent

empty, crowd, people, later = sys.argv[1:]
csi_agent.adapt("site", empty, count=0)
csi_agent.adapt("site", crowd, count=int(people))

series = csi_agent.load(later)
reports = list(csi_agent.replay(series, "site"))
t = np.array([report["t"] for report in reports])
counts = np.array([report["count"] for report in reports], float)  # None becomes NaN.
# A second without signal has no features. "1" is the only receiver.
change = [second["1"]["stir"][0] if second else np.nan for second in csi_agent.features(series)]

figure, (top, middle, bottom) = plt.subplots(3, sharex=True, layout="constrained")
top.pcolormesh(series.t, series.layout.tones, np.abs(series.csi[:, :, 0, 0]).T)
top.set(ylabel="tone")
middle.plot(t, change)
middle.set(ylabel="log change")
bottom.step(t, counts)
bottom.set(xlabel="seconds", ylabel="people")
figure.savefig("counts.png")
