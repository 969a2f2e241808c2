"""From what an installer says and does to a changed site: lessons, their checks, and the guide."""
