"""Simulated CSI: people in a room with echoes, seen through a radio's faults."""

from csi_agent.simulator.conditions import Conditions
from csi_agent.simulator.radio import RADIOS
from csi_agent.simulator.simulation import Simulation

__all__ = ["RADIOS", "Conditions", "Simulation"]
