"""What several built-in strategies are made of."""
