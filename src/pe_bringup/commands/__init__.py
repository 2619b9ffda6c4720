"""One module per subcommand. Each exposes `command`, and imports heavy libraries only when it runs."""
