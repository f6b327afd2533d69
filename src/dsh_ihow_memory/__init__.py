"""Local-first shared memory for DeepSeek Harness: the plugin around a pinned Core."""
