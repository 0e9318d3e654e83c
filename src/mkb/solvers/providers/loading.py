"""Imports litellm when it is first needed, since that takes seconds."""

import os
import sys
import warnings
from functools import cache
from typing import Any


@cache
def litellm() -> Any:
    # Without these variables, importing litellm fetches a price list and loads any .env file that it finds.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    warnings.filterwarnings("ignore", ".* the `ReadOnly` qualifier")  # pydantic's remarks on litellm's own types.
    import litellm as module

    module.suppress_debug_info = True
    # litellm would report a model that repeats itself as a server's error, and the model would get another try.
    module.REPEATED_STREAMING_CHUNK_LIMIT = sys.maxsize  # type: ignore[attr-defined]
    return module
