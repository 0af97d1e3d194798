"""`uvicorn server.app:app`, as OpenEnv expects. SEARCHARENA_* variables set it up: see docs/server.md."""

import sys

from searcharena.core.errors import UsageError
from searcharena.server.app import app_from_environment

try:
    app = app_from_environment()
except UsageError as error:
    print(f"Error: {error}", file=sys.stderr)
    sys.exit(2)
