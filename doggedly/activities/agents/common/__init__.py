"""Code that several agent drivers share."""
