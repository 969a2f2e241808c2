"""The `network` extra. `daemon/network.py` imports each part only when it is asked for.

receivers -> http/posts -> hub -> http/ (API, metrics, page), http/sender, mqtt/agent
                           hub -> mqtt/edge -> broker -> mqtt/worker -> broker
                                              mqtt/worker, broker -> mqtt/overview -> http/
"""
