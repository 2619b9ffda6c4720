"""What `tag` and `pursuit` share."""
