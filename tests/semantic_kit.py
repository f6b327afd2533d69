"""What `semantic enable` needs in a scratch home."""

import os
from pathlib import Path

# The user's settings for reaching Hugging Face, and their download cache, so that a model is fetched once.
HUB_ENV = {"HF_HOME": str(Path.home() / ".cache" / "huggingface")} | {
    name: value
    for name, value in os.environ.items()
    if name.upper().startswith(("HF_", "SSL_CERT_")) or name.upper().endswith(("_PROXY", "_CA_BUNDLE"))
}
HUB_ENV["HF_HUB_ETAG_TIMEOUT"] = "1500000000"  # as people write "never"; more than a socket can wait
