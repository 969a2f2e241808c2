"""Step 4: from what an installer says and does to a changed site: lessons, checks and the guide."""
