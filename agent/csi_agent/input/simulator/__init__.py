"""Simulated CSI: people in a room with echoes, seen through a radio's faults."""

from csi_agent.input.simulator.conditions import Conditions
from csi_agent.input.simulator.radio import RADIOS
from csi_agent.input.simulator.simulation import Simulation

__all__ = ["RADIOS", "Conditions", "Simulation"]
