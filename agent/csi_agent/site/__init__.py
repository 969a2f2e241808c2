"""What was taught in one room: gathering it, keeping it safe and fitting a head to it."""
