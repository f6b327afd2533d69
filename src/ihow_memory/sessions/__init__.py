"""What sessions did and were shown: saved work, its anchors, checkpoints and other agents' transcripts."""
