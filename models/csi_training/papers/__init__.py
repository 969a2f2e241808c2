"""Training for the methods of the Meta paper (`cnn`, `maml`) and the Dense paper (`dense`)."""
