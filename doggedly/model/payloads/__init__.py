"""What Temporal's history and the store hold. Field names here never change."""
