"""What was taught in one room: keeping it safe on disk, and fitting a head to it."""
