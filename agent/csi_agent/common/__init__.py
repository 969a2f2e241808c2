"""What flows between the steps (batches, links, labels), and the checks on outside data."""
