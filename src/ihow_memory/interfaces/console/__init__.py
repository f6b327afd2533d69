"""The console: a web page on loopback, for a person to review memory."""
