"""What may be stored, how far it is trusted, and how it is retired."""
