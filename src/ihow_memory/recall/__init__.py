"""What is put before the model unasked: choosing it, and composing the message."""
