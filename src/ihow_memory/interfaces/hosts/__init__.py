"""What a host program calls around each turn, and what a person types in its chat."""
